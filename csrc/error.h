#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace rankledger {

// Each has a class of the same name in rankledger.errors.
enum class Fault : uint8_t {
  kInput,
  kInputType,
  kUnknownEntry,
  kStorage,
  kFormat,
  kBusy,
  kClosed,
  kEmbedder
};

class Error : public std::runtime_error {
 public:
  Error(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}
  [[nodiscard]] Fault fault() const { return fault_; }

 private:
  Fault fault_;
};

}  // namespace rankledger
