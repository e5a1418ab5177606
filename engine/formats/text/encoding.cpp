#include "engine/formats/text/encoding.h"

#include <iconv.h>
#include <simdutf.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace freshet {
namespace {

using namespace std::string_view_literals;
using Pair = std::pair<std::string_view, std::string_view>;

/// Byte-order marks and iconv's names. UTF-32LE's mark starts with UTF-16LE's, so it comes first.
constexpr auto kMarks = std::to_array<Pair>({{kByteOrderMark, ""},
                                             {"\xFF\xFE\0\0"sv, "UTF-32LE"},
                                             {"\0\0\xFE\xFF"sv, "UTF-32BE"},
                                             {"\xFF\xFE", "UTF-16LE"},
                                             {"\xFE\xFF", "UTF-16BE"}});

/// Java's and Python's names, in lower case without punctuation, and iconv's. Its own Shift_JIS has a yen sign in place
/// of the backslash, which would break JSON's escapes.
constexpr auto kAliases = std::to_array<Pair>({
    {"utf8", ""},
    {"utf8sig", ""},
    {"utf8bom", ""},
    {"cp65001", ""},
    {"utf16", "UTF-16"},
    {"utf16le", "UTF-16LE"},
    {"utf16be", "UTF-16BE"},
    {"utf32", "UTF-32"},
    {"utf32le", "UTF-32LE"},
    {"utf32be", "UTF-32BE"},
    {"latin1", "ISO-8859-1"},
    {"latin2", "ISO-8859-2"},
    {"latin9", "ISO-8859-15"},
    {"shiftjis", "CP932"},
    {"sjis", "CP932"},
    {"windows31j", "CP932"},
    {"macroman", "MACINTOSH"},
    {"xmacroman", "MACINTOSH"},
    {"maccyrillic", "MACCYRILLIC"},
});

/// Families of numbered encodings: iso8859_1, windows1252, MS932.
constexpr auto kPrefixes = std::to_array<Pair>(
    {{"iso8859", "ISO-8859-"}, {"windows", "CP"}, {"xwindows", "CP"}, {"cp", "CP"}, {"ms", "CP"}, {"ibm", "CP"}});

/// Empty for UTF-8.
std::string iconv_name(std::string_view named) {
  std::string name = fold_case(named);
  std::ranges::replace(name, '_', '-');
  std::string key = name;
  std::erase_if(key, [](char c) { return c == '-' || c == ' '; });
  for (const auto& [alias, meant] : kAliases) {
    if (key == alias) return std::string(meant);
  }
  for (const auto& [prefix, meant] : kPrefixes) {
    if (key.starts_with(prefix) && key.find_first_not_of("0123456789", prefix.size()) == std::string::npos) {
      return std::string(meant) + key.substr(prefix.size());
    }
  }
  return name;
}

struct CloseConverter {
  void operator()(iconv_t converter) const { iconv_close(converter); }
};
using Converter = std::unique_ptr<std::remove_pointer_t<iconv_t>, CloseConverter>;

Converter open_converter(const std::string& encoding) {
  const std::string name = iconv_name(encoding);
  iconv_t converter = iconv_open("UTF-8", name.empty() ? "UTF-8" : name.c_str());
  Converter owned(reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter);
  // After a slash come iconv's switches, which drop or replace characters silently.
  if (!owned || name.contains('/')) {
    fail(Exit::usage, "the encoding '{}' is not known; give a name such as UTF-8, UTF-16LE, windows-1252 or Shift_JIS",
         excerpt(encoding));
  }
  return owned;
}

/// A stray zero byte spoils only its own record, so this asks for several.
bool has_many_zeros(std::string_view head) {
  head = head.substr(0, 128);
  if (!head.contains('\0')) return false;
  const auto zeros = static_cast<size_t>(std::ranges::count(head, '\0'));
  return zeros >= 2 && zeros * 8 >= head.size();
}

uint64_t line_ends_in(std::string_view text) { return static_cast<uint64_t>(std::ranges::count(text, '\n')); }

}  // namespace

Encoding encoding_of(std::string_view head, const std::string& named) {
  for (const auto& [mark, name] : kMarks) {
    if (head.starts_with(mark)) return {std::string(name), mark.size()};
  }
  if (named.empty()) {
    if (has_many_zeros(head)) {
      fail(
          "it starts with zero bytes, as UTF-16 and binary files do; if it is text, name its encoding, such as "
          "--encoding UTF-16LE");
    }
    return {};
  }
  std::string name = iconv_name(named);
  // With no mark, Java means big-endian and Python little-endian. A file starts with ASCII, whose zeros tell which.
  if (name == "UTF-16" || name == "UTF-32") name += head.size() >= 2 && head[0] != 0 && head[1] == 0 ? "LE" : "BE";
  return {std::move(name), 0};
}

void check_encoding_name(const std::string& name) { open_converter(name); }

void require_utf8(std::string_view text, uint64_t line) {
  if (simdutf::validate_utf8(text.data(), text.size())) return;
  const size_t at = simdutf::validate_utf8_with_errors(text.data(), text.size()).count;
  fail("line {} is not UTF-8 (byte 0x{:02X}); name the file's encoding, such as --encoding windows-1252",
       line + line_ends_in(text.substr(0, at)), static_cast<uint8_t>(text[at]));
}

struct Transcoder::State {
  std::string encoding;
  Converter converter;
  std::string pending;
  uint64_t line = 1;

  /// Calls iconv once, and returns its error or 0. A null `from` flushes a letter that was waiting for an accent.
  int step(char** from, size_t& left, Buffer& out) {
    const size_t start = out.size();
    size_t room = left + left / 2 + 16;
    char* into = out.extend(room);
    const int error = iconv(converter.get(), from, &left, &into, &room) == static_cast<size_t>(-1) ? errno : 0;
    out.resize(out.size() - room);
    line += line_ends_in(out.view().substr(start));
    return error;
  }
};

Transcoder::Transcoder(const std::string& encoding)
    : state_(std::make_unique<State>(encoding, open_converter(encoding))) {}

Transcoder::~Transcoder() = default;

void Transcoder::convert(std::string_view piece, bool last, Buffer& out) {
  State& state = *state_;
  state.pending += piece;
  char* from = state.pending.data();
  size_t left = state.pending.size();
  int error = E2BIG;
  while (error == E2BIG) error = state.step(&from, left, out);
  if (error == EILSEQ) {
    fail("line {} is not {} (byte 0x{:02X}); name the file's encoding with --encoding", state.line,
         printable(state.encoding), static_cast<uint8_t>(*from));
  }
  state.pending.erase(0, state.pending.size() - left);
  if (!last) return;
  if (left != 0) {
    fail("line {} ends inside a {} character; the file is cut short, or needs another --encoding", state.line,
         printable(state.encoding));
  }
  state.step(nullptr, left, out);
}

}  // namespace freshet
