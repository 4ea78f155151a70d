project(
  'weft', 'c', 'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0.0',
  default_options: ['buildtype=release', 'cpp_std=c++20', 'c_std=c99', 'warning_level=2'],
)

cxx = meson.get_compiler('cpp')
add_project_arguments(
  # Designated initialisers leave fields at their defaults on purpose.
  cxx.get_supported_arguments('-Wno-missing-field-initializers', '-Wno-psabi'),
  '-ffunction-sections',
  '-fdata-sections',
  '-DWEFT_VERSION="@0@"'.format(meson.project_version()),
  language: 'cpp',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'cpp')

subdir('schema')
subdir('src')

version_script = '-Wl,--version-script=' + meson.current_source_dir() + '/@0@'

libweft = both_libraries(
  'weft', 'src/api/weft.cc',
  dependencies: core_headers,
  link_whole: core,
  link_args: version_script.format('src/api/weft.map'),
  link_depends: 'src/api/weft.map',
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)

# In a folder of its own, so that it never shadows LiteRT's by accident. The old kind of run path
# also serves the libraries that its libraries need, as a bundle requires.
drop_in = shared_library(
  'tensorflowlite_c',
  'src/api/tflite/interpreter.cc',
  'src/api/tflite/model.cc',
  'src/api/tflite/options.cc',
  'src/api/tflite/reporter.cc',
  'src/api/tflite/signature.cc',
  'src/api/tflite/subgraph.cc',
  'src/api/tflite/tensor.cc',
  dependencies: core_headers,
  link_with: core,
  link_args: [version_script.format('src/api/tflite/exports.map'), '-Wl,--disable-new-dtags'],
  link_depends: 'src/api/tflite/exports.map',
  gnu_symbol_visibility: 'inlineshidden',
  build_rpath: '$ORIGIN',
  install_rpath: '$ORIGIN',
  install_dir: get_option('libdir') / 'weft',
  install: true,
)

install_headers('include/weft.h', 'include/weft_tflite.h')
subdir('packaging')

if get_option('cli')
  subdir('src/cli')
  cli = executable(
    'weft', cli_sources,
    dependencies: [core_headers, cli_libraries],
    link_with: libweft.get_static_lib(),
    install: true,
  )
endif

if get_option('tests')
  subdir('tests')
endif
