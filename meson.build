project(
  'weft', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0.0',
  default_options: ['buildtype=release', 'cpp_std=c++20', 'c_std=c99', 'warning_level=2'],
)

cxx = meson.get_compiler('cpp')
# Designated initialisers leave fields at their defaults on purpose.
add_project_arguments(
  cxx.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-psabi'),
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)

subdir('schema')
subdir('src')

libweft = both_libraries(
  'weft', 'src/api/weft.cc',
  dependencies: core_headers,
  link_whole: core,
  link_args: ['-Wl,--gc-sections', '-Wl,--version-script=' + meson.current_source_dir() / 'src/api/weft.map'],
  link_depends: 'src/api/weft.map',
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
)

if get_option('cli')
  subdir('src/cli')
  cli = executable(
    'weft', cli_sources,
    dependencies: [core_headers, cli_libraries],
    link_with: libweft.get_static_lib(),
    link_args: '-Wl,--gc-sections',
    install: true,
  )
endif

if get_option('tests')
  subdir('tests')
endif
