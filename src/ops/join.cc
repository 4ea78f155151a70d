// Operators that join tensors along an axis, or cut one into parts.
#include "kernels/copy.h"
#include "kernels/elementwise.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

// The memo: the whole is this many rows, and each row holds a row of every part in turn.
struct RowCount {
  int64_t rows;
};

template <bool kJoining>
void CopyParts(Step& step, const Value& whole, std::span<Value* const> parts) {
  const int64_t rows = step.memo<RowCount>().rows;
  const auto row_bytes = [&](const Value& value) {
    return rows == 1 ? value.bytes : value.bytes / rows;
  };
  const int64_t stride = row_bytes(whole);
  std::byte* at = whole.data;
  for (const Value* part : parts) {
    const int64_t size = row_bytes(*part);
    if constexpr (kJoining) {
      kernels::CopyItems(part->data, size, at, stride, rows, size);
    } else {
      kernels::CopyItems(at, stride, part->data, size, rows, size);
    }
    at += size;
  }
}

void SetAxis(Step& step, const Shape& whole, int axis) {
  step.memo<RowCount>() = {std::max<int64_t>(whole.Count(0, axis), 1)};
}

// CONCATENATION, and PACK, which makes the axis first.
class Join final : public Op {
 public:
  explicit Join(Prepare& node)
      : new_axis_(node.node.code == OpCode::PACK), activation_(node.node.FusedActivation()) {
    node.ExpectOperands(1, Prepare::kAny);
    for (int i = 0; i < node.input_count(); ++i) node.CopiedInput(i);
    axis_ = new_axis_ ? node.node.Options<schema::PackOptionsT>().axis
                      : node.node.Options<schema::ConcatenationOptionsT>().axis;
    if (activation_ != Activation::kNone) node.ExpectOutputType({Type::kFloat32});
  }

  void Reshape(Step& step) const override {
    Shape shape = step.input(0).shape;
    const int axis = ResolveAxis(axis_, shape.rank() + new_axis_);
    int64_t extent = 0;
    for (int i = 0; i < std::ssize(step.inputs); ++i) {
      const Shape& part = step.input(i).shape;
      if (!new_axis_ && part.rank() == shape.rank()) shape.Set(axis, part[axis]);
      step.ExpectShape(i, "part", shape);
      extent += new_axis_ ? 1 : part[axis];
    }
    new_axis_ ? shape.Insert(axis, extent) : shape.Set(axis, extent);
    step.SetOutputShape(shape);
    SetAxis(step, shape, axis);
  }

  void Run(Step& step) const override {
    CopyParts<true>(step, step.output(), step.inputs);
    kernels::Activate(activation_, step.output().as<float>(), step.output().count);
  }

 private:
  bool new_axis_;
  Activation activation_;
  int axis_;
};

class Cut : public Op {
 public:
  void Run(Step& step) const final { CopyParts<false>(step, step.input(data_), step.outputs); }

 protected:
  Cut(Prepare& node, int inputs, int data) : data_(data) {
    node.ExpectOperands(inputs, 0, Prepare::kAny);
    node.CopiedInput(data);
  }

 private:
  int data_;
};

class Split final : public Cut {
 public:
  explicit Split(Prepare& node) : Cut(node, 2, 1) { node.ShapeInput(0, "axis"); }

  void Reshape(Step& step) const override {
    Shape shape = step.input(1).shape;
    const int axis = ResolveAxis(step.Scalar(0, "axis"), shape.rank());
    const int64_t parts = std::ssize(step.outputs);
    Require(shape[axis] % parts == 0, "axis {} of shape {} does not split into {} equal parts",
            axis, shape, parts);
    shape.Set(axis, shape[axis] / parts);
    for (int i = 0; i < parts; ++i) step.SetOutputShape(shape, i);
    SetAxis(step, shape, axis);
  }
};

class SplitV final : public Cut {
 public:
  explicit SplitV(Prepare& node) : Cut(node, 3, 0) {
    node.ShapeInput(1, "size_splits");
    node.ShapeInput(2, "axis");
  }

  void Reshape(Step& step) const override {
    const Shape& whole = step.input(0).shape;
    const Value& sizes = step.input(1);
    const int axis = ResolveAxis(step.Scalar(2, "axis"), whole.rank());
    step.ExpectCount(1, "size_splits", std::ssize(step.outputs));
    int64_t rest = whole[axis];
    int inferred = 0;
    for (int64_t i = 0; i < sizes.count && rest >= 0; ++i) {
      inferred += sizes.Integer(i) == -1;
      rest -= std::max<int64_t>(sizes.Integer(i), 0);
    }
    Require(rest >= 0 && (inferred == 1 || (inferred == 0 && rest == 0)),
            "input 1 (size_splits) does not add up to axis {} of shape {}", axis, whole);
    Shape shape = whole;
    for (int64_t i = 0; i < sizes.count; ++i) {
      shape.Set(axis, sizes.Integer(i) == -1 ? rest : sizes.Integer(i));
      step.SetOutputShape(shape, i);
    }
    SetAxis(step, whole, axis);
  }
};

class Unpack final : public Cut {
 public:
  explicit Unpack(Prepare& node)
      : Cut(node, 1, 0), axis_(node.node.Options<schema::UnpackOptionsT>().axis) {}

  void Reshape(Step& step) const override {
    const Shape& whole = step.input(0).shape;
    const int axis = ResolveAxis(axis_, whole.rank());
    Require(whole[axis] == std::ssize(step.outputs), "expected {} along axis {}, found shape {}",
            step.outputs.size(), axis, whole);
    for (int i = 0; i < whole[axis]; ++i) step.SetOutputShape(whole.Without(axis), i);
    SetAxis(step, whole, axis);
  }

 private:
  int axis_;
};

constexpr OpRow kRows[] = {
    {OpCode::CONCATENATION, Make<Join>, Copies}, {OpCode::PACK, Make<Join>, Copies},
    {OpCode::SPLIT, Make<Split>, Copies},        {OpCode::SPLIT_V, Make<SplitV>, Copies},
    {OpCode::UNPACK, Make<Unpack>, Copies},
};

}  // namespace

constexpr Family kJoins = kRows;

}  // namespace weft::ops
