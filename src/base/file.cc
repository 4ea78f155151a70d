#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace weft {
namespace {

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

[[noreturn]] void CannotRead(std::string_view path, std::string_view reason) {
  Fail(Status::kIoError, "cannot read {:?}: {}", path, reason);
}

std::string LastError() { return std::generic_category().message(errno); }

}  // namespace

Buffer ReadFile(const char* path, Budget& budget) {
  // Opening a named pipe would otherwise wait for its writer.
  const OpenFile file{open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status {};
  if (file.descriptor < 0 || fstat(file.descriptor, &status) != 0) CannotRead(path, LastError());
  if (!S_ISREG(status.st_mode)) CannotRead(path, "it is not a regular file");

  Buffer bytes(budget, status.st_size, Buffer::kUnset);
  for (int64_t done = 0; done < bytes.size();) {
    const ssize_t count = read(file.descriptor, bytes.data() + done, bytes.size() - done);
    if (count == 0) CannotRead(path, "it was truncated while it was read");
    if (count < 0 && errno != EINTR) CannotRead(path, LastError());
    if (count > 0) done += count;
  }
  return bytes;
}

}  // namespace weft
