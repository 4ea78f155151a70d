executable('write_mutants', 'write_mutants.cc', dependencies: support, build_by_default: false)

# libFuzzer comes with Clang, and finds little without the sanitizers.
if cxx.get_id() == 'clang' and get_option('b_sanitize').contains('address')
  foreach name : ['model', 'state']
    executable(
      name + '_fuzzer', name + '_fuzzer.cc',
      dependencies: support,
      link_args: '-fsanitize=fuzzer',
    )
  endforeach
  if get_option('cli')
    executable(
      'npy_fuzzer', 'npy_fuzzer.cc',
      objects: cli.extract_objects(npy_sources),
      dependencies: [support, cli_libraries],
      link_args: '-fsanitize=fuzzer',
    )
  endif
endif
