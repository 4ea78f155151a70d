npy_sources = files('array.cc', 'npy.cc', 'text.cc')
cli_sources = npy_sources + files(
  'arena_svg.cc',
  'bench.cc',
  'case.cc',
  'check.cc',
  'csv.cc',
  'encoder.cc',
  'feed.cc',
  'files.cc',
  'inspect.cc',
  'internals.cc',
  'json.cc',
  'main.cc',
  'record.cc',
  'results.cc',
  'run.cc',
  'runner.cc',
  'samples.cc',
  'summary.cc',
  'watchdog.cc',
  'writer.cc',
)
cli_libraries = [
  dependency('CLI11'),
  dependency('nlohmann_json'),
  cxx.find_library('csv', has_headers: 'csv.h'),
]
