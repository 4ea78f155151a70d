// Restores a saved state with changes in it, then runs. The input picks the model, then lists
// edits.
#include <cstring>

#include "base/hash.h"
#include "support/files.h"
#include "weft.h"

namespace {

using weft::testing::Bytes;

struct Stream {
  weft_interpreter* interpreter = nullptr;
  Bytes state;
};

// Those of the conformance models that have state.
std::vector<Stream> OpenStreams() {
  constexpr size_t kEmptyState = 24;
  std::vector<Stream> streams;
  const weft_options options{.max_memory = 2 << 20};
  for (const auto& path : weft::testing::FindModels(weft::testing::Conformance())) {
    weft_model* model = nullptr;
    Stream stream;
    size_t size = 0;
    if (weft_model_load_file(path.c_str(), &options, &model) != WEFT_OK ||
        weft_interpreter_create(model, &stream.interpreter) != WEFT_OK) {
      std::abort();
    }
    weft_model_free(model);
    weft_state_size(stream.interpreter, &size);
    stream.state.resize(size);
    if (size > kEmptyState &&
        weft_state_save(stream.interpreter, stream.state.data(), size) == WEFT_OK) {
      streams.push_back(stream);
    } else {
      weft_interpreter_free(stream.interpreter);
    }
  }
  return streams;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const auto& kStreams = *new std::vector(OpenStreams());
  if (size == 0) return 0;
  const Stream& stream = kStreams[data[0] % kStreams.size()];
  weft_state_restore(stream.interpreter, data, size);

  Bytes state(stream.state.begin(), stream.state.end() - sizeof(uint64_t));
  for (size_t i = 1; i + 2 < size && !state.empty(); i += 3) {
    const size_t at = (data[i] / 4 * 256 + data[i + 1]) % state.size();
    switch (data[i] % 4) {
      case 0: state.resize(at); break;
      case 1: state.insert(state.end(), data[i + 2], data[i + 1]); break;
      default: state[at] = data[i + 2];
    }
  }
  // With the right checksum, the changes reach the parser.
  const uint64_t checksum = weft::Hash(std::as_bytes(std::span(state)));
  state.resize(state.size() + sizeof(checksum));
  std::memcpy(&*(state.end() - sizeof(checksum)), &checksum, sizeof(checksum));
  weft_state_restore(stream.interpreter, state.data(), state.size());
  weft_continue(stream.interpreter);
  if (weft_reset(stream.interpreter) != WEFT_OK ||
      weft_continue(stream.interpreter) == WEFT_NEEDS_RESET)
    std::abort();
  return 0;
}
