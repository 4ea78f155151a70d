// Operators that make a tensor from a few numbers.
#include <cmath>

#include "kernels/convert.h"
#include "kernels/copy.h"
#include "ops/table.h"

namespace weft::ops {
namespace {

void FillWith(const Value& element, const Value& out) {
  kernels::CopyItems(element.data, 0, out.data, element.bytes, out.count, element.bytes);
}

class Fill final : public Op {
 public:
  explicit Fill(Prepare& node) {
    node.ExpectOperands(2);
    node.ShapeInput(0, "dims");
    node.CopiedInput(1);
  }

  void Reshape(Step& step) const override {
    step.ExpectCount(1, "value", 1);
    step.SetOutputShape(step.Dimensions(0, "dims"));
  }

  void Run(Step& step) const override { FillWith(step.input(1), step.output()); }
};

class ZerosLike final : public Op {
 public:
  explicit ZerosLike(Prepare& node) {
    node.ExpectOperands(1);
    node.CopiedInput(0);
    node.uses[0] = Use::kShapeOnly;
  }

  void Reshape(Step& step) const override { step.SetOutputShape(step.input(0).shape); }

  void Run(Step& step) const override {
    const Value& out = step.output();
    kernels::FillWithZero(out.data, out.tensor->encoding(), out.count);
  }
};

class Range final : public Op {
 public:
  explicit Range(Prepare& node) {
    node.ExpectOperands(3);
    node.ExpectOutputType({Type::kFloat32, Type::kInt32, Type::kInt64});
    for (int i = 0; i < 3; ++i) {
      node.Input(i, kRoles[i], {node.output().type});
      node.uses[i] = Use::kReshape;
    }
  }

  void Reshape(Step& step) const override {
    for (int i = 0; i < 3; ++i) step.ExpectCount(i, kRoles[i], 1);
    VisitType(step.output().type(), [&]<typename T>(T) {
      using Exact = std::conditional_t<std::is_integral_v<T>, long double, T>;
      const auto operand = [&](int i) { return static_cast<Exact>(*step.input(i).as<T>()); };
      const auto count = static_cast<double>(std::ceil((operand(1) - operand(0)) / operand(2)));
      Require(std::isfinite(count) &&
                  !(operand(2) > 0 ? operand(1) < operand(0) : operand(1) > operand(0)),
              "delta does not lead from start to limit");
      step.SetOutputShape({static_cast<int64_t>(std::min<double>(count, kMaxSize))});
    });
  }

  void Run(Step& step) const override {
    VisitType(step.output().type(), [&]<typename T>(T) {
      T* out = step.output().as<T>();
      out[0] = *step.input(0).as<T>();
      for (int64_t i = 1; i < step.output().count; ++i)
        out[i] = out[i - 1] + *step.input(2).as<T>();
    });
  }

 private:
  static constexpr std::string_view kRoles[] = {"start", "limit", "delta"};
};

class OneHot final : public Op {
 public:
  explicit OneHot(Prepare& node) : axis_(node.node.Options<schema::OneHotOptionsT>().axis) {
    node.ExpectOperands(4);
    node.Input(0, "indices", {Type::kInt32, Type::kInt64});
    node.ShapeInput(1, "depth");
    node.CopiedInput(2);
    node.CopiedInput(3);
  }

  void Reshape(Step& step) const override {
    step.ExpectCount(2, "on_value", 1);
    step.ExpectCount(3, "off_value", 1);
    Shape shape = step.input(0).shape;
    shape.Insert(ResolveAxis(axis_, shape.rank() + 1), step.Scalar(1, "depth"));
    step.SetOutputShape(shape);
  }

  void Run(Step& step) const override {
    const Value& on = step.input(2);
    const Value& out = step.output();
    const int axis = ResolveAxis(axis_, out.shape.rank());
    const int64_t inner = out.shape.Count(axis + 1);
    FillWith(step.input(3), out);
    for (int64_t i = 0; i < step.input(0).count; ++i) {
      const int64_t hot = step.input(0).Integer(i);
      if (hot < 0 || hot >= out.shape[axis]) continue;
      const int64_t position = (i / inner * out.shape[axis] + hot) * inner + i % inner;
      std::copy_n(on.data, on.bytes, out.data + position * on.bytes);
    }
  }

 private:
  int axis_;
};

constexpr OpRow kRows[] = {
    {OpCode::FILL, Make<Fill>, Copies},
    {OpCode::ONE_HOT, Make<OneHot>, Copies},
    {OpCode::RANGE, Make<Range>},
    {OpCode::ZEROS_LIKE, Make<ZerosLike>},
};

}  // namespace

constexpr Family kGenerators = kRows;

}  // namespace weft::ops
