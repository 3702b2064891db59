subdir('kernels')

checked = get_option('checked') ? 'True' : 'False'

py.extension_module(
  'native', 'native.pyx',
  cython_args: ['--module-name', package + '._core.native',
                '-Xboundscheck=' + checked, '-Xinitializedcheck=' + checked],
  # The scalar loops here are short, and are better without branches than with them.
  c_args: cc.get_supported_arguments('-D_DEFAULT_SOURCE', '-fno-math-errno', '-fno-trapping-math'),
  dependencies: kernels,
  subdir: package_dir / '_core',
  install: true,
)

py.install_sources('__init__.py', 'native.pyi', subdir: package_dir / '_core')
