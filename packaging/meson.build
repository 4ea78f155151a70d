# How other builds find weft: as a subproject, with pkg-config and with CMake.

public_headers = include_directories('../include')
weft_dep = declare_dependency(link_with: libweft, include_directories: public_headers)
meson.override_dependency('weft', weft_dep)
meson.override_dependency(
  'weft',
  declare_dependency(link_with: libweft.get_static_lib(), include_directories: public_headers),
  static: true,
)

# Plain flags rather than required packages, which users of libweft.so would have to install too.
static_needs = ['-lXNNPACK', '-lpthreadpool', '-lfmt', '-lstdc++', '-lm', '-pthread']

import('pkgconfig').generate(
  name: 'weft',
  description: 'A CPU interpreter for recurrent .tflite models',
  libraries: ['-L${libdir}', '-lweft'],
  libraries_private: static_needs,
)

foreach name : ['weft-config.cmake', 'weft-config-version.cmake']
  configure_file(
    input: name + '.in',
    output: name,
    format: 'cmake@',
    configuration: {
      'VERSION': meson.project_version(),
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'STATIC_NEEDS': ';'.join(static_needs),
    },
    install_dir: get_option('libdir') / 'cmake/weft',
  )
endforeach
