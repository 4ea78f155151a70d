// One subgraph in one interpreter: its values, its arena and its steps.
#pragma once

#include "runtime/planner.h"
#include "runtime/routine.h"

namespace weft {

// Shapes are checked as it runs, so a plan only decides where memory comes from. A value that the
// plan could not size, or that outgrows its place, gets a buffer of its own.
class Frame final : public Subroutine {
 public:
  // A layer's state that nothing supplies, and the shape that its contents have.
  struct State {
    int tensor;
    Shape settled;
  };

  Frame(const Subgraph& subgraph, const Routine& routine, int index, Session& session);

  void Plan() override;
  void Run() override;

  // False once an input's shape has changed.
  bool IsPlanned() const {
    return planned_at_ > 0 && std::ranges::all_of(inputs, [&](const Value* in) {
             return in->changed_at <= planned_at_;
           });
  }

  void ClearState();

  Value& value(int tensor) { return values_[tensor]; }
  std::span<const State> states() const { return states_; }
  int64_t arena_bytes() const { return arena_.size(); }
  // What the latest plan put into the arena. A tag is a tensor, or kAbsent for a task's scratch.
  std::span<const Placement> placements() const { return placements_; }

  // From now on, adds up the time of each task.
  void StartProfile() { seconds_.assign(stages_.size(), 0); }
  std::span<const double> profile() const { return seconds_; }

 private:
  struct Stage {
    uint64_t checked_at = 0;  // The session's clock when its shapes were last known to be right.
    bool runs = false;
    bool reshaped = false;
    const Op* op;
    Step step;
    const Task* task;
  };

  void MakeRoom(Stage& stage);
  void Reshape(Stage& stage);
  void Refresh(Stage& stage);
  void RunTimed(Stage& stage);
  void Forget();
  void LayOutArena();
  void SettleState();
  void UnsettleState();

  const Routine& routine_;
  int index_;
  Session& session_;
  std::vector<Value> values_;
  std::vector<Value*> operands_;
  std::vector<Stage> stages_;
  std::vector<State> states_;
  Buffer arena_;
  std::vector<Placement> placements_;
  uint64_t planned_at_ = 0;
  std::vector<double> seconds_;
};

}  // namespace weft
