// Functions of strings. Positions count characters from 1. Arrow's kernels take positions and patterns only as
// constants, so most of these go by rows.

#include <openssl/evp.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "engine/base/random.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/expr/compute/functions.h"

namespace freshet::compute {
namespace {

using enum Kind;
using View = std::string_view;

int64_t characters(View text) { return std::ranges::count_if(text, starts_character); }

/// The bytes of the first `count` characters.
size_t bytes_of(View text, int64_t count) {
  size_t at = 0;
  for (; at < text.size() && (!starts_character(text[at]) || count-- > 0); ++at) {
  }
  return at;
}

View substring(View text, int64_t position, int64_t length) {
  const int64_t start = position > 0 ? position - 1 : position < 0 ? characters(text) + position : 0;
  text.remove_prefix(bytes_of(text, start));
  return text.substr(0, bytes_of(text, length + std::min<int64_t>(start, 0)));
}

Term gives_text(const Terms& arguments, RowFunction function) {
  return by_rows(of(string), arguments, std::move(function));
}

Term part_of(C call) {
  return gives_text(call.as({string, int32}), [](const Row& row) {
    row.out.append_text(substring(row[0].text(), row[1].integer(), row.size() > 2 ? row[2].integer() : INT32_MAX));
  });
}

Term end_of(C call) {
  return gives_text(call.as({string, int32}), [is_left = call.name == "left"](const Row& row) {
    const int64_t count = row[1].integer();
    row.out.append_text(substring(row[0].text(), is_left ? 1 : -count, count));
  });
}

void append_recased(Buffer& out, View text, bool raises) {
  const char first = raises ? 'a' : 'A';
  while (!text.empty()) {
    const size_t plain = std::ranges::find_if(text, [](char c) { return (c & 0x80) != 0; }) - text.begin();
    std::ranges::transform(text.substr(0, plain), out.extend(plain),
                           [first](char c) { return static_cast<char>(c >= first && c < first + 26 ? c ^ 0x20 : c); });
    text.remove_prefix(plain);
    if (text.empty()) return;
    int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &code);
    if (size < 1 || (raises && code == U'ß')) {
      out.append(size < 1 ? text.substr(0, 1) : "SS");
    } else {
      std::array<char, 4> bytes{};
      const int32_t recased = raises ? utf8proc_toupper(code) : utf8proc_tolower(code);
      out.append(View(bytes.data(), utf8proc_encode_char(recased, reinterpret_cast<uint8_t*>(bytes.data()))));
    }
    text.remove_prefix(std::max<ptrdiff_t>(size, 1));
  }
}

Term recased(C call) {
  return gives_text(call.as({string}), [raises = call.name.starts_with('u')](const Row& row) {
    append_recased(row.out.bytes, row[0].text(), raises);
    row.out.append_text({});
  });
}

void capitalize(const Row& row) {
  for (View rest = row[0].text(); !rest.empty();) {
    const View word = rest.substr(0, std::min(rest.find(' '), rest.size() - 1) + 1);
    append_recased(row.out.bytes, word.substr(0, bytes_of(word, 1)), true);
    append_recased(row.out.bytes, word.substr(bytes_of(word, 1)), false);
    rest.remove_prefix(word.size());
  }
  row.out.append_text({});
}

/// With two arguments btrim takes the characters last, and the others take them first.
Term trimmed(C call) {
  const size_t subject = call.name == "btrim" ? 0 : call.size() - 1;
  return gives_text(call.as({string}),
                    [subject, front = call.name != "rtrim", back = call.name != "ltrim"](const Row& row) {
                      View text = row[subject].text();
                      const View unwanted = row.size() > 1 ? row[1 - subject].text() : " ";
                      while (front && !text.empty() && unwanted.contains(text.substr(0, bytes_of(text, 1))))
                        text.remove_prefix(bytes_of(text, 1));
                      while (back && !text.empty()) {
                        size_t last = text.size() - 1;
                        while (last > 0 && !starts_character(text[last])) --last;
                        if (!unwanted.contains(text.substr(last))) break;
                        text = text.substr(0, last);
                      }
                      row.out.append_text(text);
                    });
}

/// Appends `text` over and over, up to this many characters. False if that would be too much.
bool append_repeated(const Row& row, View text, int64_t count) {
  const int64_t each = characters(text);
  if (each == 0 || count <= 0) return true;
  if (is_too_long(row, Int128{count / each} * text.size())) return false;
  for (; count > 0; count -= each) row.out.bytes.append(count >= each ? text : text.substr(0, bytes_of(text, count)));
  return true;
}

Term padded(C call) {
  return gives_text(call.as({string, int32, string}), [is_left = call.name == "lpad"](const Row& row) {
    const View text = substring(row[0].text(), 1, row[1].integer());
    if (!is_left) row.out.bytes.append(text);
    if (!append_repeated(row, row.size() > 2 ? row[2].text() : " ", row[1].integer() - characters(text))) return;
    row.out.append_text(is_left ? text : "");
  });
}

void repeat(const Row& row) {
  if (append_repeated(row, row[0].text(), row[1].integer() * characters(row[0].text()))) row.out.append_text({});
}

void replace(const Row& row) {
  View rest = row[0].text();
  const View wanted = row[1].text();
  const View replacement = row.size() > 2 ? row[2].text() : "";
  Int128 growth = 0;
  for (size_t at = 0; !wanted.empty() && (at = rest.find(wanted)) != View::npos;
       rest.remove_prefix(at + wanted.size())) {
    row.out.bytes.append(rest.substr(0, at));
    growth += std::ssize(replacement) - std::ssize(wanted);
    if (is_too_long(row, growth)) return;
    row.out.bytes.append(replacement);
  }
  row.out.append_text(rest);
}

Term concatenated(C call) {
  if (std::ranges::contains(call.arguments, array, [](const Term& term) { return term->type.kind; })) {
    return concatenated_arrays(call.arguments);
  }
  return gives_text(call.as({string}), [](const Row& row) {
    for (size_t index = 0; index < row.size(); ++index) row.out.bytes.append(row[index].text());
    row.out.append_text({});
  });
}

Term joined(C call) {
  Terms arguments;
  for (size_t index = 0; index < call.size(); ++index) {
    const bool is_list = index > 0 && call.kind(index) == array;
    arguments.push_back(is_list ? cast(call[index], Type::array(of(string))) : call.as(index, string));
  }
  const auto join = [](const Row& row) {
    if (row[0].is_null()) return;
    View separator;
    for (size_t index = 1; index < row.size(); ++index) {
      const bool is_list = row[index].kind() == array && !row[index].is_null();
      for (size_t at = 0; at < (is_list ? row[index].size() : 1); ++at) {
        const Cell part = is_list ? row[index].entry(0, at) : row[index];
        if (part.is_null()) continue;
        row.out.bytes.append(std::exchange(separator, row[0].text()));
        row.out.bytes.append(part.text());
      }
    }
    row.out.append_text({});
  };
  return by_rows(of(string), arguments, join, Nulls::seen);
}

Term position(C call) {
  return by_rows(of(int32), call.as({string, string, int32}), [subject = call.name == "instr" ? 0 : 1](const Row& row) {
    const View text = row[subject].text();
    const int64_t from = row.size() > 2 ? row[2].integer() : 1;
    const View part = row[1 - subject].text();
    const size_t at = from < 1 ? View::npos : text.find(part, part.empty() ? 0 : bytes_of(text, from - 1));
    put_integer(row, at == View::npos ? 0 : characters(text.substr(0, at)) + 1);
  });
}

Term holds(C call) {
  return by_rows(of(boolean), call.as({string}), [first = call.name.front()](const Row& row) {
    const View text = row[0].text();
    const View part = row[1].text();
    row.out.append_boolean(first == 's'   ? text.starts_with(part)
                           : first == 'e' ? text.ends_with(part)
                                          : text.contains(part));
  });
}

void split_part(const Row& row) {
  const View separator = row[1].text();
  const int64_t number = row[2].integer();
  if (number == 0) return row.fault("split_part counts parts from 1, or back from -1");
  thread_local std::vector<View> parts;
  parts.clear();
  View rest = row[0].text();
  for (size_t at = 0; !separator.empty() && (at = rest.find(separator)) != View::npos;
       rest.remove_prefix(at + separator.size())) {
    parts.push_back(rest.substr(0, at));
  }
  parts.push_back(rest);
  row.out.append_text(std::abs(number) > std::ssize(parts) ? ""
                                                           : parts[number > 0 ? number - 1 : parts.size() + number]);
}

void substring_index(const Row& row) {
  const View text = row[0].text();
  const View separator = row[1].text();
  const int64_t count = row[2].integer();
  if (count == 0 || separator.empty()) return row.out.append_text({});
  size_t at = count > 0 ? text.find(separator) : text.rfind(separator);
  for (int64_t found = 1; found < std::abs(count) && at != View::npos; ++found) {
    at = count > 0 ? text.find(separator, at + 1) : at == 0 ? View::npos : text.rfind(separator, at - 1);
  }
  row.out.append_text(at == View::npos ? text : count > 0 ? text.substr(0, at) : text.substr(at + separator.size()));
}

Term bytes_or_text(C call) { return call.kind(0) == binary ? call[0] : call.as(0, string); }

Term length(C call) {
  const bool counts_bytes = call.name == "octet_length" || call.kind(0) == binary;
  return kernel(counts_bytes ? "binary_length" : "utf8_length", of(int32), {bytes_or_text(call)});
}

Term digest(C call) {
  std::string name = call.name == "md5" ? "MD5" : "SHA1";
  if (call.name == "sha2") name = formatted("SHA{}", call.integer(1) == 0 ? 256 : call.integer(1));
  const std::shared_ptr<EVP_MD> method(EVP_MD_fetch(nullptr, name.c_str(), nullptr), EVP_MD_free);
  if (!method) fail(Exit::usage, "there is no digest {}; sha2 takes 224, 256, 384 or 512 bits", name);
  return gives_text({bytes_or_text(call)}, [method](const Row& row) {
    std::array<uint8_t, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    if (EVP_Digest(row[0].text().data(), row[0].size(), bytes.data(), &size, method.get(), nullptr) != 1) {
      fail("OpenSSL could not compute a digest");
    }
    constexpr View kDigits = "0123456789abcdef";
    for (const uint8_t byte : std::span(bytes).first(size))
      row.out.bytes.push(std::array{kDigits[byte / 16], kDigits[byte % 16]});
    row.out.append_text({});
  });
}

constexpr Function kTextFunctions[] = {
    {"upper,ucase,lower,lcase", 1, 1, recased},
    {"initcap", 1, 1, [](C call) { return gives_text(call.as({string}), capitalize); }},
    {"length,len,char_length,character_length,octet_length", 1, 1, length},
    {"trim,ltrim,rtrim,btrim", 1, 2, trimmed},
    {"substring,substr", 2, 3, part_of},
    {"left,right", 2, 2, end_of},
    {"lpad,rpad", 2, 3, padded},
    {"repeat", 2, 2, [](C call) { return gives_text(call.as({string, int32}), repeat); }},
    {"replace", 2, 3, [](C call) { return gives_text(call.as({string}), replace); }},
    {"reverse", 1, 1, [](C call) { return kernel("utf8_reverse", of(string), call.as({string})); }},
    {"concat,||", 1, kAnyNumber, concatenated},
    {"concat_ws", 1, kAnyNumber, joined},
    {"instr", 2, 2, position},
    {"locate,position", 2, 3, position},
    {"contains,startswith,endswith,starts_with,ends_with", 2, 2, holds},
    {"split_part", 3, 3, [](C call) { return gives_text(call.as({string, string, int32}), split_part); }},
    {"substring_index", 3, 3, [](C call) { return gives_text(call.as({string, string, int32}), substring_index); }},
    {"md5,sha,sha1", 1, 1, digest},
    {"sha2", 2, 2, digest},
    {"uuid", 0, 0, [](C) { return gives_text({}, [](const Row& row) { row.out.append_text(random_uuid()); }); }},
};

}  // namespace

bool is_too_long(const Row& row, Int128 bytes) {
  constexpr size_t kMostMadeBytes = 64 * kMiB;
  if (bytes <= kMostMadeBytes) return false;
  row.fault(formatted("the result would grow by more than {} MiB", kMostMadeBytes / kMiB));
  return true;
}

std::span<const Function> text_functions() { return kTextFunctions; }

}  // namespace freshet::compute
