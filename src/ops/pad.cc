// Operators that copy their input into a part of something larger.
#include "kernels/convert.h"
#include "ops/layout.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

using kernels::StridedCopy;

// Input 1 is [rank, 2]: how much to add before and after each axis.
int64_t Before(const Step& step, int axis) { return step.input(1).Integer(int64_t{2} * axis); }
int64_t After(const Step& step, int axis) { return step.input(1).Integer(int64_t{2} * axis + 1); }

// Sizes the output, and leaves as the memo the copy of the input into its middle.
void PlanPadding(Step& step) {
  const Shape& in = step.input(0).shape;
  step.ExpectShape(1, "paddings", {in.rank(), 2});
  Shape shape;
  for (int axis = 0; axis < in.rank(); ++axis) {
    const Shape added = {Before(step, axis), After(step, axis)};
    shape.Append(added[0] + in[axis] + added[1]);
  }
  step.SetOutputShape(shape);
  Layout middle(shape);
  for (int axis = 0; axis < in.rank(); ++axis) middle.Narrow(axis, Before(step, axis), in[axis]);
  step.memo<StridedCopy>() = CopyBetween(Layout(in), middle);
}

class Pad final : public Op {
 public:
  explicit Pad(Prepare& node) {
    node.ExpectOperands(2, 1);
    node.CopiedInput(0);
    node.ShapeInput(1, "paddings");
    if (node.has_input(2)) node.CopiedInput(2);
  }

  void Reshape(Step& step) const override {
    if (step.has_input(2)) step.ExpectCount(2, "constant_value", 1);
    PlanPadding(step);
  }

  void Run(Step& step) const override {
    const Value& out = step.output();
    const int64_t size = out.element_size();
    if (step.has_input(2)) {
      kernels::CopyItems(step.input(2).data, 0, out.data, size, out.count, size);
    } else {
      kernels::FillWithZero(out.data, out.tensor->encoding(), out.count);
    }
    step.memo<StridedCopy>().Run(step.input(0).data, out.data, size);
  }
};

class MirrorPad final : public Op {
 public:
  explicit MirrorPad(Prepare& node) {
    node.ExpectOperands(2);
    node.CopiedInput(0);
    node.ShapeInput(1, "paddings");
    const auto mode = node.node.Options<schema::MirrorPadOptionsT>().mode;
    Require(mode >= schema::MirrorPadMode::MIN && mode <= schema::MirrorPadMode::MAX,
            "mode {} is unknown", static_cast<int>(mode));
    skipped_ = mode == schema::MirrorPadMode::REFLECT ? 1 : 0;
  }

  void Reshape(Step& step) const override {
    PlanPadding(step);
    const Shape& in = step.input(0).shape;
    for (int axis = 0; axis < in.rank(); ++axis) {
      const int64_t most = std::max(Before(step, axis), After(step, axis));
      Require(most == 0 || most <= in[axis] - skipped_,
              "cannot mirror {} along axis {} of shape {}", most, axis, in);
    }
  }

  // Each axis mirrors what the earlier ones have made, which fills the corners too.
  void Run(Step& step) const override {
    const Value& out = step.output();
    step.memo<StridedCopy>().Run(step.input(0).data, out.data, out.element_size());
    for (int axis = 0; axis < out.shape.rank(); ++axis) {
      const auto mirror = [&](int64_t from, int64_t to, int64_t count) {
        Layout source(out.shape);
        Layout target(out.shape);
        source.Narrow(axis, from, count, -1);
        target.Narrow(axis, to, count);
        CopyBetween(source, target).Run(out.data, out.data, out.element_size());
      };
      const int64_t before = Before(step, axis);
      const int64_t end = out.shape[axis] - After(step, axis);
      mirror(2 * before - 1 + skipped_, 0, before);
      mirror(end - 1 - skipped_, end, After(step, axis));
    }
  }

 private:
  int skipped_;  // 1 if the edge itself is not repeated.
};

class DynamicUpdateSlice final : public Op {
 public:
  explicit DynamicUpdateSlice(Prepare& node) {
    node.ExpectOperands(3);
    node.CopiedInput(0);
    node.CopiedInput(1);
    node.Input(2, "start_indices", {Type::kInt32, Type::kInt64});
  }

  void Reshape(Step& step) const override {
    const Shape& whole = step.input(0).shape;
    const Shape& part = step.input(1).shape;
    Require(std::ranges::equal(part, whole, std::less_equal<>()),
            "input 1 (update): shape {} does not fit into {}", part, whole);
    step.ExpectCount(2, "start_indices", whole.rank());
    step.SetOutputShape(whole);
  }

  void Run(Step& step) const override {
    const Value& part = step.input(1);
    const Value& out = step.output();
    std::copy_n(step.input(0).data, out.bytes, out.data);
    Layout target(out.shape);
    for (int axis = 0; axis < out.shape.rank(); ++axis) {
      const int64_t latest = out.shape[axis] - part.shape[axis];
      target.Narrow(axis, std::clamp<int64_t>(step.input(2).Integer(axis), 0, latest),
                    part.shape[axis]);
    }
    CopyBetween(Layout(part.shape), target).Run(part.data, out.data, out.element_size());
  }
};

constexpr OpRow kRows[] = {
    {OpCode::DYNAMIC_UPDATE_SLICE, Make<DynamicUpdateSlice>, Copies},
    {OpCode::MIRROR_PAD, Make<MirrorPad>, Copies},
    {OpCode::PAD, Make<Pad>, Copies},
    {OpCode::PADV2, Make<Pad>, Copies},
};

}  // namespace

constexpr Family kPads = kRows;

}  // namespace weft::ops
