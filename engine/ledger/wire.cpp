#include "engine/ledger/wire.h"

#include <xxhash.h>

#include "engine/base/error.h"

namespace freshet {

uint64_t checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void WireReader::fail_malformed() {
  fail("a ledger entry is malformed; restore the table's _freshet folder from a backup");
}

void WireReader::check_format(uint64_t known, std::string_view what) {
  if (const uint64_t format = number(); format != known) {
    fail("{} has format {}, and this Freshet reads format {}; use a newer Freshet", what, format, known);
  }
}

std::string seal(std::string_view kind, std::string_view body) {
  WireWriter out;
  out.raw(kind);
  out.fixed(checksum(body));
  out.raw(body);
  return std::string(out.view());
}

std::optional<std::string_view> unseal(std::string_view kind, std::string_view sealed) {
  const size_t start = kind.size() + sizeof(uint64_t);
  if (sealed.size() < start || !sealed.starts_with(kind)) return std::nullopt;
  const std::string_view body = sealed.substr(start);
  if (WireReader(sealed.substr(kind.size())).fixed() != checksum(body)) return std::nullopt;
  return body;
}

}  // namespace freshet
