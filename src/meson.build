highway = dependency('libhwy', version: '>= 1.0.3')

# The targets that kernels/dispatch.h picks from. Sizeless (SVE) vectors cannot form the product's
# tiles. Highway's assertions would need its library.
skipped_targets = ['HWY_SSSE3', 'HWY_AVX3_DL', 'HWY_SVE', 'HWY_SVE2', 'HWY_SVE_256', 'HWY_SVE2_128']
if highway.version().version_compare('>= 1.2')
  skipped_targets += ['HWY_AVX3_ZEN4', 'HWY_AVX3_SPR']
endif
highway_arguments = [
  '-DHWY_DISABLED_TARGETS=(@0@)'.format('|'.join(skipped_targets)),
  '-DHWY_IS_DEBUG_BUILD=0',
]
if host_machine.cpu_family() != 'x86_64'
  highway_arguments += '-DHWY_COMPILE_ONLY_STATIC'
endif

core_libraries = [
  highway.partial_dependency(compile_args: true, includes: true),
  dependency('fmt', version: '>= 9'),
  cxx.find_library('XNNPACK'),
  cxx.find_library('pthreadpool'),
  dependency('threads'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
]
core_headers = declare_dependency(
  include_directories: include_directories('.', '../include'),
  compile_args: highway_arguments,
  dependencies: [schema, core_libraries],
)

core_sources = files(
  'base/error.cc',
  'base/file.cc',
  'base/hash.cc',
  'base/memory.cc',
  'base/type.cc',
  'graph/graph.cc',
  'graph/shape.cc',
  'graph/tensor.cc',
  'model/check.cc',
  'model/load.cc',
  'model/tables.cc',
  'kernels/cell.cc',
  'kernels/convert.cc',
  'kernels/copy.cc',
  'kernels/cpu.cc',
  'kernels/dense.cc',
  'kernels/elementwise.cc',
  'kernels/float_math.cc',
  'kernels/gates.cc',
  'kernels/matrix.cc',
  'kernels/pack.cc',
  'kernels/product.cc',
  'kernels/recurrent.cc',
  'kernels/team.cc',
  'kernels/threads.cc',
  'kernels/window.cc',
  'kernels/xnnpack.cc',
  'ops/basic_lstm.cc',
  'ops/control.cc',
  'ops/convert.cc',
  'ops/convolution.cc',
  'ops/dense.cc',
  'ops/elementwise.cc',
  'ops/fused_forms.cc',
  'ops/fused_layers.cc',
  'ops/gather.cc',
  'ops/generate.cc',
  'ops/join.cc',
  'ops/lists.cc',
  'ops/lower.cc',
  'ops/op.cc',
  'ops/pad.cc',
  'ops/pool.cc',
  'ops/recurrent.cc',
  'ops/reduce.cc',
  'ops/session.cc',
  'ops/shape.cc',
  'ops/strided.cc',
  'ops/svdf.cc',
  'ops/table.cc',
  'ops/variables.cc',
  'ops/weights.cc',
  'passes/affine.cc',
  'passes/cell_match.cc',
  'passes/cells.cc',
  'passes/fixed_point.cc',
  'passes/fold.cc',
  'passes/layouts.cc',
  'passes/loop.cc',
  'passes/loop_hoist.cc',
  'passes/loop_layer.cc',
  'passes/loop_stacks.cc',
  'passes/loops.cc',
  'passes/pairs.cc',
  'passes/passes.cc',
  'passes/simplify.cc',
  'passes/unrolled.cc',
  'passes/wiring.cc',
  'runtime/frame.cc',
  'runtime/interpreter.cc',
  'runtime/model.cc',
  'runtime/planner.cc',
  'runtime/routine.cc',
  'runtime/state.cc',
  'runtime/time_axes.cc',
)

core = static_library(
  'weft_core', core_sources,
  dependencies: core_headers,
  gnu_symbol_visibility: 'inlineshidden',
  pic: true,
)
