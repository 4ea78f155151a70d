// Operators that read a shape, or give the same elements another.
#include "kernels/convert.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

// SHAPE and RANK.
class Measure final : public Op {
 public:
  explicit Measure(Prepare& node) : rank_only_(node.node.code == OpCode::RANK) {
    node.ExpectOperands(1);
    node.ExpectOutputType({Type::kInt32, Type::kInt64});
    node.uses[0] = Use::kShapeOnly;
  }

  void Reshape(Step& step) const override {
    step.SetOutputShape(rank_only_ ? Shape{} : Shape{step.input(0).shape.rank()});
  }

  void Run(Step& step) const override {
    const Shape& shape = step.input(0).shape;
    const int32_t rank = shape.rank();
    const Value& out = step.output();
    kernels::Cast(rank_only_ ? &rank : shape.begin(), Type::kInt32, out.data, out.type(),
                  out.count);
  }

 private:
  bool rank_only_;
};

// Shares its input's memory, unless either could then be changed through the other.
class View : public Op {
 public:
  void Run(Step& step) const final {
    if (is_view_) {
      step.output().data = step.input(0).data;
    } else {
      std::copy_n(step.input(0).data, step.input(0).bytes, step.output().data);
    }
  }

 protected:
  View(Prepare& node, int required, int optional) {
    node.ExpectOperands(required, optional);
    node.CopiedInput(0);
    is_view_ = node.is_view =
        node.may_view && !node.input(0).is_variable && !node.output().is_variable;
  }

 private:
  bool is_view_;
};

class NewShape final : public View {
 public:
  explicit NewShape(Prepare& node) : View(node, 1, 1) {
    // Old files give the shape as an option, with [0] for a scalar.
    const auto* options = node.node.FindOptions<schema::ReshapeOptionsT>();
    from_input_ = node.has_input(1) && (!options || node.input(1).shape.rank() == 1);
    if (from_input_) {
      node.ShapeInput(1, "shape");
    } else if (options && options->new_shape != std::vector{0}) {
      option_ = options->new_shape;
    }
  }

  void Reshape(Step& step) const override {
    const Value& in = step.input(0);
    Shape shape;
    int inferred = -1;
    for (int i = 0; i < (from_input_ ? step.input(1).count : std::ssize(option_)); ++i) {
      const int64_t dimension = from_input_ ? step.input(1).Integer(i) : option_[i];
      if (dimension == -1 && inferred < 0) inferred = i;
      shape.Append(inferred == i ? 1 : dimension);
    }
    if (inferred >= 0) shape.Set(inferred, shape.Count() > 0 ? in.count / shape.Count() : 0);
    Require(shape.Count() == in.count, "cannot give the {} elements of {} the shape {}", in.count,
            in.shape, shape);
    if (!from_input_ || step.input(1).tensor->is_constant) RequireWholeRows(step, shape, inferred);
    step.SetOutputShape(shape);
  }

 private:
  // A constant shape follows a resized axis only if the inferred dimension takes in all of it.
  static void RequireWholeRows(const Step& step, const Shape& shape, int inferred) {
    const Value& in = step.input(0);
    for (int axis = 0; axis < in.shape.rank() && in.count > 0; ++axis) {
      if (inferred < 0 || in.shape.Count(0, axis) % shape.Count(0, inferred) != 0 ||
          in.shape.Count(axis + 1) % shape.Count(inferred + 1) != 0) {
        step.ExpectFileExtent(in, axis);
      }
    }
  }

  bool from_input_;
  std::vector<int32_t> option_;
};

class Squeeze final : public View {
 public:
  explicit Squeeze(Prepare& node)
      : View(node, 1, 0), axes_(node.node.Options<schema::SqueezeOptionsT>().squeeze_dims) {}

  void Reshape(Step& step) const override {
    const Shape& in = step.input(0).shape;
    std::array<bool, kMaxRank> listed{};
    for (const int32_t axis : axes_) listed[ResolveAxis(axis, in.rank())] = true;
    Shape shape;
    for (int axis = 0; axis < in.rank(); ++axis) {
      Require(!listed[axis] || in[axis] == 1, "cannot squeeze axis {} of shape {}", axis, in);
      if (axes_.empty() ? in[axis] != 1 : !listed[axis]) shape.Append(in[axis]);
    }
    step.SetOutputShape(shape);
  }

 private:
  std::vector<int32_t> axes_;
};

class ExpandDims final : public View {
 public:
  explicit ExpandDims(Prepare& node) : View(node, 2, 0) { node.ShapeInput(1, "axis"); }

  void Reshape(Step& step) const override {
    Shape shape = step.input(0).shape;
    shape.Insert(ResolveAxis(step.Scalar(1, "axis"), shape.rank() + 1), 1);
    step.SetOutputShape(shape);
  }
};

constexpr OpRow kRows[] = {
    {OpCode::EXPAND_DIMS, Make<ExpandDims>, Copies}, {OpCode::RANK, Make<Measure>},
    {OpCode::RESHAPE, Make<NewShape>, Copies},       {OpCode::SHAPE, Make<Measure>},
    {OpCode::SQUEEZE, Make<Squeeze>, Copies},
};

}  // namespace

constexpr Family kShapes = kRows;

}  // namespace weft::ops
