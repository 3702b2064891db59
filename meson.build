project(
  'riata', 'c',
  license: 'BSD-3-Clause',
  meson_version: '>=1.13',
  default_options: ['buildtype=release', 'c_std=c11'],
)

cc = meson.get_compiler('c')
py = import('python').find_installation(pure: false)

package = get_option('package')
package_dir = package.replace('.', '/')

subdir('src/riata/_core')

install_subdir(
  'src/riata',
  install_dir: py.get_install_dir() / package_dir,
  strip_directory: true,
  exclude_directories: ['_core'],
  install_tag: 'python-runtime',
)
