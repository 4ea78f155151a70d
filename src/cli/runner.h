// weft.h with owners and exceptions.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cli/array.h"
#include "weft.h"

namespace weft::cli {

struct ModelFlags {
  weft_options options{};
  std::string signature;            // Empty: the main subgraph.
  std::vector<std::string> shapes;  // Each "[NAME=]1,20,8".

  // Data files are held to the model's limit.
  int64_t memory_limit() const { return options.max_memory > 0 ? options.max_memory : 1 << 30; }
};

// An input or an output.
class Port {
 public:
  explicit Port(const weft_tensor* handle);

  const std::string& name() const { return name_; }
  ElementType type() const { return type_; }
  float scale() const { return scale_; }  // 0 unless it is quantised.
  int32_t zero_point() const { return zero_point_; }
  std::span<const int32_t> shape() const;
  int time_axis() const { return weft_tensor_time_axis(handle_); }  // -1 if it is not known.
  // The file's, with its free dimensions.
  const Dims& declared_shape() const { return declared_shape_; }
  // What --shape asks for. Empty if it does not.
  const Dims& chosen_shape() const { return chosen_shape_; }

  void Read(Array& array) const;
  void Resize(std::span<const int32_t> shape);
  void Write(std::string_view bytes);

  // Noise for real values. Plain integers may be indices, so they are all `integer`.
  void MakeUp(int integer = 0);

 private:
  friend class Runner;

  weft_tensor* handle_;
  std::string name_;
  ElementType type_;
  float scale_;
  int32_t zero_point_;
  Dims declared_shape_;
  Dims chosen_shape_;
};

// A model and one interpreter of it.
class Runner {
 public:
  Runner(const std::string& path, const ModelFlags& flags);

  std::span<Port> inputs() { return inputs_; }
  std::span<const Port> outputs() const { return outputs_; }
  size_t InputIndex(const std::string& name) const;
  size_t OutputIndex(const std::string& name) const;

  // Resizes the inputs that have a chosen shape, and plans.
  void PlanChosenShapes();

  void Run();
  void Continue();
  void Reset();
  std::string SaveState();
  void RestoreState(std::string_view bytes);

  weft_interpreter* handle() const { return interpreter_.get(); }

 private:
  void ChooseShapes(const std::vector<std::string>& shapes);

  std::unique_ptr<weft_interpreter, void (*)(weft_interpreter*)> interpreter_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
};

}  // namespace weft::cli
