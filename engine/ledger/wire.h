#pragma once

// The few encodings that the ledger's stored formats are made of.

#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>

#include "engine/base/buffer.h"
#include "engine/io/file_version.h"

namespace freshet {

static_assert(std::endian::native == std::endian::little, "fixed-size numbers are stored as they lie in memory");

/// XXH3, 64 bits.
uint64_t checksum(std::string_view bytes, uint64_t seed = 0);

class WireWriter {
 public:
  /// LEB128.
  void number(uint64_t value) {
    bytes_.reserve(bytes_.size() + kLongestNumber);
    char* at = bytes_.data() + bytes_.size();
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<char>(value | 0x80);
    *at++ = static_cast<char>(value);
    bytes_.resize(at - bytes_.data());
  }
  /// Short when `value` is near `base`, on either side.
  void near(uint64_t base, uint64_t value) {
    const uint64_t step = value - base;
    number((step << 1) ^ (0 - (step >> 63)));
  }
  void fixed(uint64_t value) { bytes_.push(value); }
  void text(std::string_view value) {
    number(value.size());
    bytes_.append(value);
  }
  void raw(std::string_view value) { bytes_.append(value); }

  /// A list or a map of pairs of texts.
  void pairs(const auto& all) {
    number(all.size());
    for (const auto& [first, second] : all) {
      text(first);
      text(second);
    }
  }
  void version(const FileVersion& value) {
    number(value.size);
    fixed(value.mtime_ns);
    near(value.mtime_ns, value.ctime_ns);
    near(value.mtime_ns, value.birth_ns);
    number(value.inode);
  }

  std::string_view view() const { return bytes_.view(); }
  void reserve(size_t bytes) { bytes_.reserve(bytes); }
  void clear() { bytes_.clear(); }

 private:
  static constexpr size_t kLongestNumber = 10;
  Buffer bytes_;
};

/// Reads what WireWriter wrote. Throws Error rather than pass the end.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  uint64_t number() {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<uint8_t>(raw(1)[0]);
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    fail_malformed();
  }
  uint64_t near(uint64_t base) {
    const uint64_t folded = number();
    return base + ((folded >> 1) ^ (0 - (folded & 1)));
  }
  uint64_t fixed() {
    uint64_t value = 0;
    std::memcpy(&value, raw(sizeof value).data(), sizeof value);  // NOLINT(bugprone-suspicious-stringview-data-usage)
    return value;
  }
  std::string_view text() { return raw(number()); }
  std::string_view raw(uint64_t bytes) {
    if (bytes > rest_.size()) [[unlikely]]
      fail_malformed();
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }
  FileVersion version() {
    FileVersion value;
    value.size = number();
    value.mtime_ns = static_cast<int64_t>(fixed());
    value.ctime_ns = static_cast<int64_t>(near(value.mtime_ns));
    value.birth_ns = static_cast<int64_t>(near(value.mtime_ns));
    value.inode = number();
    return value;
  }

  template <typename Pairs>
  Pairs pairs() {
    Pairs all;
    for (uint64_t left = number(); left > 0; --left) {
      all.insert(all.end(), {std::string(text()), std::string(text())});
    }
    return all;
  }

  /// Reads the number that a format starts with. Throws, naming `what` has it, unless it is the `known` one.
  void check_format(uint64_t known, std::string_view what);

  bool done() const { return rest_.empty(); }
  [[noreturn]] static void fail_malformed();

 private:
  std::string_view rest_;
};

/// An advisory file's contents: `kind`, which names its format and version, a checksum, and `body`.
std::string seal(std::string_view kind, std::string_view body);
/// The body again, or nothing if `sealed` is damaged or of another kind.
std::optional<std::string_view> unseal(std::string_view kind, std::string_view sealed);

}  // namespace freshet
