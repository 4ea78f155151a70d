gtest = [dependency('gtest_main'), dependency('gmock')]
test_arguments = ['-DWEFT_SOURCE_DIR="@0@"'.format(meson.project_source_root())]

subdir('support')
subdir('fuzz')

subdir('api')

if get_option('cli')
  subdir('cli')
endif
