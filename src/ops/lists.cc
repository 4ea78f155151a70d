// TensorFlow's tensor lists. A list is a value like any other: its items stacked along axis 0, with
// zeros for those not yet set. Until the first is set, its shape is [length, 0].
#include "ops/table.h"

namespace weft::ops {
namespace {

void ExpectItemType(const Tensor& item) {
  if (item.type == Type::kFloat32 || item.type == Type::kInt32) return;
  Fail(Status::kUnsupported, "lists of {} are not supported", item.type);
}

void ExpectList(const Prepare& node) { node.Input(0, "list", {Type::kList}); }

const Shape& ListShape(const Step& step) {
  Require(step.input(0).shape.rank() > 0, "input 0 (list) was not made by a list operator");
  return step.input(0).shape;
}

bool IsUnset(const Shape& list) { return list.rank() == 2 && list[1] == 0; }

// The shape of an item. For an unset list it is element_shape, where a free dimension has no rows.
Shape ItemShape(const Step& step, int element_shape) {
  if (!IsUnset(ListShape(step))) return ListShape(step).Without(0);
  const Value& dimensions = step.input(element_shape);
  Shape shape;
  for (int64_t i = 0; i < dimensions.count; ++i)
    shape.Append(std::max<int64_t>(dimensions.Integer(i), 0));
  return shape;
}

int64_t ItemIndex(const Step& step) {
  const int64_t index = step.input(1).Integer(0);
  if (index < 0 || index >= step.input(0).shape[0]) {
    Fail(Status::kInvalidArgument, "index {} is outside a list of {}", index,
         step.input(0).shape[0]);
  }
  return index;
}

// Fills the output from the list, starting `offset` bytes in.
void CopyFromList(const Step& step, int64_t offset = 0) {
  const Value& out = step.output();
  if (step.input(0).count == 0) {
    std::fill_n(out.data, out.bytes, std::byte{});
  } else {
    std::copy_n(step.input(0).data + offset, out.bytes, out.data);
  }
}

class Reserve final : public Op {
 public:
  explicit Reserve(Prepare& node) {
    node.ExpectOperands(2);
    node.ShapeInput(1, "num_elements");
    node.ExpectOutputType({Type::kList});
  }

  void Reshape(Step& step) const override {
    step.SetOutputShape({step.Scalar(1, "num_elements"), 0});
  }
  void Run(Step& /*step*/) const override {}
};

class FromTensor final : public Op {
 public:
  explicit FromTensor(Prepare& node) {
    node.ExpectOperands(2);
    ExpectItemType(node.input(0));
    node.ExpectOutputType({Type::kList});
  }

  void Reshape(Step& step) const override { step.SetOutputShape(step.input(0).shape); }
  void Run(Step& step) const override { CopyFromList(step); }
};

class SetItem final : public Op {
 public:
  explicit SetItem(Prepare& node) {
    node.ExpectOperands(3);
    ExpectList(node);
    node.Input(1, "index", {Type::kInt32, Type::kInt64});
    ExpectItemType(node.input(2));
    node.ExpectOutputType({Type::kList});
  }

  void Reshape(Step& step) const override {
    const Shape& list = ListShape(step);
    step.ExpectCount(1, "index", 1);
    if (!IsUnset(list)) step.ExpectShape(2, "item", list.Without(0));
    Shape shape = step.input(2).shape;
    shape.Insert(0, list[0]);
    step.SetOutputShape(shape);
  }

  void Run(Step& step) const override {
    const Value& item = step.input(2);
    CopyFromList(step);
    std::copy_n(item.data, item.bytes, step.output().data + ItemIndex(step) * item.bytes);
  }
};

class GetItem final : public Op {
 public:
  explicit GetItem(Prepare& node) {
    node.ExpectOperands(3);
    ExpectList(node);
    node.Input(1, "index", {Type::kInt32, Type::kInt64});
    node.ShapeInput(2, "element_shape");
    ExpectItemType(node.output());
  }

  void Reshape(Step& step) const override {
    step.ExpectCount(1, "index", 1);
    step.SetOutputShape(ItemShape(step, 2));
  }

  void Run(Step& step) const override { CopyFromList(step, ItemIndex(step) * step.output().bytes); }
};

class Stack final : public Op {
 public:
  explicit Stack(Prepare& node) {
    node.ExpectOperands(2);
    ExpectList(node);
    node.ShapeInput(1, "element_shape");
    ExpectItemType(node.output());
  }

  void Reshape(Step& step) const override {
    Shape shape = ItemShape(step, 1);
    shape.Insert(0, ListShape(step)[0]);
    step.SetOutputShape(shape);
  }

  void Run(Step& step) const override { CopyFromList(step); }
};

class Length final : public Op {
 public:
  explicit Length(Prepare& node) {
    node.ExpectOperands(1);
    ExpectList(node);
    node.ExpectOutputType({Type::kInt32});
    node.uses[0] = Use::kShapeOnly;
  }

  void Reshape(Step& step) const override {
    ListShape(step);
    step.SetOutputShape({});
  }

  void Run(Step& step) const override {
    *step.output().as<int32_t>() = static_cast<int32_t>(step.input(0).shape[0]);
  }
};

constexpr OpRow kRows[] = {
    {kListFromTensor, Make<FromTensor>}, {kListGetItem, Make<GetItem>}, {kListLength, Make<Length>},
    {kListReserve, Make<Reserve>},       {kListSetItem, Make<SetItem>}, {kListStack, Make<Stack>},
};

}  // namespace

constexpr Family kLists = kRows;

}  // namespace weft::ops
