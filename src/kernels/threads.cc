#include "kernels/threads.h"

#include <pthreadpool.h>

#include <new>
#include <thread>

namespace weft::kernels {
namespace {

// Its atomics repeat the pool's own synchronisation, which ThreadSanitizer cannot see.
struct Job {
  const void* work;
  void (*call)(const void*, int);
  std::atomic<int> unfinished;

  static void Work(void* erased, size_t worker) {
    Job& job = *static_cast<Job*>(erased);
    job.unfinished.load(std::memory_order_acquire);
    job.call(job.work, static_cast<int>(worker));
    job.unfinished.fetch_sub(1, std::memory_order_release);
  }
};

}  // namespace

Threads::Threads(int count)
    : count_(count == 1 ? 1 : std::clamp<int>(std::thread::hardware_concurrency(), 1, count)),
      pool_(nullptr, pthreadpool_destroy) {
  if (count_ == 1) return;
  pool_.reset(pthreadpool_create(count_));
  if (!pool_) throw std::bad_alloc();
  Run(count_, [](int) {});  // New workers spin until a job has told them to sleep.
}

void Threads::Share(int workers, const void* work, void (*call)(const void*, int)) const {
  Job job{work, call, 0};
  job.unfinished.store(workers, std::memory_order_release);
  pthreadpool_parallelize_1d(pool_.get(), Job::Work, &job, workers,
                             PTHREADPOOL_FLAG_DISABLE_DENORMALS | PTHREADPOOL_FLAG_YIELD_WORKERS);
  job.unfinished.load(std::memory_order_acquire);
}

}  // namespace weft::kernels
