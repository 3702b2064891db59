project('downstream', 'c', default_options: ['buildtype=release'])

py = import('python').find_installation(pure: false)

subproject('riata', default_options: {'package': 'downstream._vendor.riata'})

install_subdir('downstream', install_dir: py.get_install_dir())
