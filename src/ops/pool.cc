// Pooling: on XNNPACK, or on weft's own kernel where that refuses.
#include "kernels/elementwise.h"
#include "ops/table.h"
#include "ops/window.h"

namespace weft::ops {
namespace {

using kernels::Window;
using kernels::WindowAxis;
using kernels::WindowKind;

class Pool final : public Op {
 public:
  Pool(Prepare& node, WindowKind kind) : geometry_(Geometry::Of(node.node)), kind_(kind) {
    node.ExpectOperands(1);
    node.Input(0, "input", {Type::kFloat32});
    node.ExpectOutputType({Type::kFloat32});
  }

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    const Window window = geometry_.Over(in, in.back());
    step.SetOutputShape(OutputShape(window));
    XnnpackRuntime& runtime = step.memo<XnnpackRuntime>();
    // XNNPACK refuses windows of one element, and those that leave gaps. It also keeps a pointer
    // for each tap, padding included.
    const auto suits = [](const WindowAxis& axis) {
      return axis.stride <= axis.size && axis.size <= axis.input;
    };
    if (step.output().count > 0 && window.area() > 1 && suits(window.y) && suits(window.x)) {
      runtime.Create({.kind = kind_, .window = window, .bounds = ClampOf(geometry_.activation)},
                     step.session);
    } else {
      runtime.Drop();
      runtime.window = window;
      // The same bound on the work as XNNPACK's pointers set.
      const auto taps = [](const WindowAxis& axis) {
        return int64_t{axis.output} * std::min(axis.size, axis.input);
      };
      if (step.output().count > 0 &&
          CheckedProduct(taps(window.y), taps(window.x)) > step.session.options.max_memory / 8) {
        Fail(Status::kLimitExceeded,
             "the windows over {} have more taps than the memory limit (max_memory) allows", in);
      }
    }
  }

  void Run(Step& step) const override {
    XnnpackRuntime& runtime = step.memo<XnnpackRuntime>();
    const Value& out = step.output();
    if (runtime.xnnpack) {
      runtime.xnnpack.Run(step.input(0).data, out.data);
    } else {
      kernels::Pool(runtime.window, kind_ == WindowKind::kAveragePool,
                    ClampOf(geometry_.activation), step.input(0).as<float>(), out.as<float>(),
                    step.session.threads);
    }
    if (!IsClamp(geometry_.activation))
      kernels::Activate(geometry_.activation, out.as<float>(), out.count);
  }

 private:
  Geometry geometry_;
  WindowKind kind_;
};

constexpr OpRow kRows[] = {
    {OpCode::AVERAGE_POOL_2D, Make<Pool, WindowKind::kAveragePool>, OnReals},
    {OpCode::MAX_POOL_2D, Make<Pool, WindowKind::kMaxPool>, OnReals},
};

}  // namespace

constexpr Family kPools = kRows;

}  // namespace weft::ops
