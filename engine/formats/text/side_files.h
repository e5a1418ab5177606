#pragma once

// The names of what lies beside data and is none, in a folder or in an archive.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

#include "engine/base/text.h"

namespace freshet::side_files {

// Words that are matched in any letter case. Every listed name comes through here, and nearly all are turned away by
// the table of lengths for their first letter.
template <size_t kCount>
class Words {
 public:
  consteval explicit Words(const char* const (&words)[kCount]) {
    std::ranges::copy(words, words_.begin());
    for (const std::string_view word : words_) lengths_[slot(word)] |= uint32_t{1} << word.size();
  }

  bool contains(std::string_view text) const {
    if (text.empty() || text.size() >= 32 || (lengths_[slot(text)] >> text.size() & 1) == 0) return false;
    return std::ranges::any_of(words_, [&](std::string_view word) { return equals_ignoring_case(word, text); });
  }

 private:
  static constexpr size_t slot(std::string_view word) { return static_cast<unsigned char>(word.front()) % 32; }

  std::array<std::string_view, kCount> words_;
  std::array<uint32_t, 32> lengths_{};
};

inline constexpr Words kUnfinishedExtensions({"tmp", "part", "_COPYING_"});
inline constexpr Words kCompanionExtensions({"done", "crc", "md5", "md5sum", "sha1", "sha1sum", "sha256", "sha256sum",
                                             "sha512", "sha512sum"});
inline constexpr Words kCompanionNames({"Thumbs.db", "desktop.ini"});
// These count only bare or as a document: `license.csv` is data.
inline constexpr Words kCompanionStems({"README", "LICENSE", "LICENCE", "CHECKSUM", "CHECKSUMS", "MD5SUMS", "SHA1SUMS",
                                        "SHA256SUMS", "SHA512SUMS"});
inline constexpr Words kDocumentExtensions({"txt", "md", "rst", "html", "pdf"});

constexpr std::string_view extension_of(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot == std::string_view::npos ? std::string_view() : name.substr(dot + 1);
}

/// `README` of `README.md`. A name that is no document's stays as it is.
inline std::string_view without_document_extension(std::string_view name) {
  const std::string_view extension = extension_of(name);
  return kDocumentExtensions.contains(extension) ? name.substr(0, name.size() - extension.size() - 1) : name;
}

inline bool is_unfinished(std::string_view name) { return kUnfinishedExtensions.contains(extension_of(name)); }

/// A README, a checksum or the like.
inline bool is_companion(std::string_view name) {
  if (kCompanionExtensions.contains(extension_of(name))) return true;
  const std::string_view stem = without_document_extension(name);
  return kCompanionStems.contains(stem) || kCompanionNames.contains(stem);
}

}  // namespace freshet::side_files
