# A user's project, which tools/test-install builds with weft as a subproject.
project('client', 'c')

foreach name, static : {'shared': false, 'static': true}
  weft = dependency('weft', static: static, fallback: 'weft', default_options: ['cli=false', 'tests=false'])
  executable(name, 'embed.c', dependencies: weft)
endforeach
