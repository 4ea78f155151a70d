#include "base/memory.h"

#include <sys/mman.h>

#include <cstring>
#include <new>

#ifdef WEFT_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace weft {

namespace {

constexpr int64_t kPage = 4096;
constexpr int64_t kManyPages = 32 * kPage;

// One call costs less than a fault for each page. Where the kernel lacks it, the faults do the
// work.
void FaultIn(std::byte* data, int64_t size) {
  const int64_t skipped = -reinterpret_cast<intptr_t>(data) & (kPage - 1);
  madvise(data + skipped, size - skipped, MADV_POPULATE_WRITE);
}

}  // namespace

void Budget::Charge(int64_t bytes) {
  if (bytes > limit_ - used_) {
    Fail(Status::kLimitExceeded,
         "{} more bytes, on top of {}, exceed the memory limit (max_memory) of {} bytes", bytes,
         used_, limit_);
  }
  used_ += bytes;
}

Buffer::Buffer(Budget& budget, int64_t size, Contents contents) : Buffer() {
  budget.Charge(size);
  budget_ = &budget;
  size_ = size;
  data_ = static_cast<std::byte*>(operator new (size + kAlignment, std::align_val_t{kAlignment}));

  if (size >= kManyPages) FaultIn(data_, size);
  const int64_t unset = contents == kUnset ? size : 0;
  std::memset(data_ + unset, 0, size + kAlignment - unset);
#ifdef WEFT_ADDRESS_SANITIZER
  __asan_poison_memory_region(data_ + size, kAlignment);  // weft's own code has no business there.
#endif
}

Buffer& Buffer::operator=(Buffer&& other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(data_, other.data_);
  std::swap(size_, other.size_);
  return *this;
}

Buffer::~Buffer() {
  if (budget_) budget_->Refund(size_);
  operator delete (data_, std::align_val_t{kAlignment});
}

}  // namespace weft
