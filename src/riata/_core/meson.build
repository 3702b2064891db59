maths = cc.find_library('m', required: false)
subdir('kernels')

core_dir = package_dir / '_core'
cythonize = [py, meson.project_source_root() / 'tools' / 'cythonize.py']
checked = get_option('checked') ? 'True' : 'False'
cython_args = [
  '-3', '-Xwraparound=False', '-Xcdivision=True', '-Xcpow=True', '-Xauto_pickle=False',
  '-Xbinding=False', '-Xboundscheck=' + checked, '-Xinitializedcheck=' + checked,
  '--shared=' + package + '._core.cython_shared',
]
# The scalar loops here are short, and are better without branches than with them.
c_args = cc.get_supported_arguments('-D_DEFAULT_SOURCE', '-fno-math-errno', '-fno-trapping-math')

# Cython's support code for arrays is compiled once, and not into every module.
py.extension_module(
  'cython_shared',
  custom_target(
    output: 'cython_shared.c',
    command: [py, '-m', 'cython', '-3', '--generate-shared=@OUTPUT@'],
  ),
  subdir: core_dir,
  install: true,
)

# Every .pyx file is a module. A new one is registered in an __init__.py, and reading those here
# makes an editable install look for modules again.
fs = import('fs')
list = [cythonize, 'list', meson.current_source_dir()]
python_files = run_command(list, '*.py', check: true).stdout().split()
foreach file : python_files
  if fs.name(file) == '__init__.py'
    fs.read(file)
  endif
endforeach
py.install_sources(python_files, '__init__.pyi', subdir: core_dir, preserve_path: true)

foreach file : run_command(list, '*.pyx', check: true).stdout().split()
  name = fs.stem(file)
  source = custom_target(
    input: file,
    output: name + '.c',
    depfile: name + '.c.dep',
    command: [cythonize, 'translate', package, meson.current_source_dir(), file, '@OUTPUT@',
              '@PRIVATE_DIR@', cython_args],
  )
  py.extension_module(
    name, source,
    c_args: c_args,
    # One module holds the kernels, and the others reach them through it.
    dependencies: [name == 'dispatch' ? kernels : [], maths],
    include_directories: 'kernels',
    subdir: core_dir / fs.parent(file),
    install: true,
  )
endforeach
