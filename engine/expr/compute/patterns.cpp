// LIKE and regular expressions. They go to RE2, as in Arrow's kernels; but those compile a pattern for each chunk, need
// a name for each group, and misread an escaped backslash in LIKE.

#include <re2/re2.h>

#include "engine/base/text.h"
#include "engine/expr/compute/functions.h"

namespace freshet::compute {
namespace {

using View = std::string_view;
using Regex = std::shared_ptr<const RE2>;

Regex regex_of(C call, const std::string& pattern, bool ignores_case = false) {
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(!ignores_case);
  auto regex = std::make_shared<const RE2>(pattern, options);
  if (!regex->ok()) {
    fail_at(call.written.arguments[1].offset,
            "this is no regular expression of RE2's, which has no look-around and no back-references: {}",
            excerpt(regex->error()));
  }
  return regex;
}

Term matches(C call, const Regex& regex, bool wanted = true) {
  return by_rows(of(Kind::boolean), {call.as(0, Kind::string)}, [regex, wanted](const Row& row) {
    row.out.append_boolean(RE2::PartialMatch(row[0].text(), *regex) == wanted);
  });
}

Term like(C call) {
  const std::string escape = call.size() > 2 ? call.text(2) : "\\";
  if (escape.size() != 1) call.refuse(2, "one ASCII character");
  const std::string written = call.text(1);
  std::string pattern;
  for (size_t at = 0; at < written.size(); ++at) {
    const bool is_escaped = written[at] == escape.front();
    if (is_escaped) ++at;
    if (is_escaped && (at == written.size() || !("%_" + escape).contains(written[at]))) {
      fail(Exit::usage, "in a LIKE pattern, {0} may stand only before %, _ or another {0}", printable(escape));
    }
    const char wildcard = is_escaped ? '\0' : written[at];
    pattern += wildcard == '%' ? ".*" : wildcard == '_' ? "." : RE2::QuoteMeta(written.substr(at, 1));
  }
  return matches(call, regex_of(call, "(?s)^" + pattern + "$", call.name == "ilike"));
}

/// The symbols are delta-rs's: `~*` ignores letter case, and `!~` is negated.
Term regex_like(C call) {
  return matches(call, regex_of(call, call.text(1), call.name.ends_with('*')), !call.name.starts_with('!'));
}

Term matched_group(C call) {
  const Regex regex = regex_of(call, call.text(1));
  const int64_t group = call.size() > 2 ? call.integer(2) : 1;
  if (group < 0 || group > regex->NumberOfCapturingGroups())
    fail(Exit::usage, "the regular expression has no group {}", group);
  return by_rows(of(Kind::string), {call.as(0, Kind::string)}, [regex, group](const Row& row) {
    thread_local std::vector<View> groups;
    groups.resize(group + 1);
    const bool found =
        regex->Match(row[0].text(), 0, row[0].size(), RE2::UNANCHORED, groups.data(), static_cast<int>(group) + 1);
    row.out.append_text(found ? groups.back() : "");
  });
}

/// Calls `take` with the groups of each match in turn, until it returns false. As in Java, an empty match may follow
/// another match directly.
void for_each_match(const RE2& regex, View text, size_t count, const std::function<bool(std::span<const View>)>& take) {
  thread_local std::vector<View> groups;
  groups.resize(count);
  for (size_t at = 0; at <= text.size() &&
                      regex.Match(text, at, text.size(), RE2::UNANCHORED, groups.data(), static_cast<int>(count));) {
    if (!take(groups)) return;
    at = groups[0].end() - text.begin();
    if (!groups[0].empty()) continue;
    do {
      ++at;
    } while (at < text.size() && !starts_character(text[at]));
  }
}

/// Java's replacement, in which $1 is a group and a backslash escapes, as RE2 spells it.
std::string rewrite_of(View replacement) {
  std::string rewrite;
  for (size_t at = 0; at < replacement.size(); ++at) {
    const bool is_group = replacement[at] == '$';
    if (is_group || replacement[at] == '\\') ++at;
    if (at == replacement.size()) fail(Exit::usage, "the replacement ends in $ or \\");
    if (is_group || replacement[at] == '\\') rewrite += '\\';
    rewrite += replacement[at];
  }
  return rewrite;
}

Term replaced(C call) {
  const Regex regex = regex_of(call, call.text(1));
  const std::string rewrite = rewrite_of(call.text(2));
  if (std::string problem; !regex->CheckRewriteString(rewrite, &problem)) {
    fail(Exit::usage, "a $ in the replacement must be followed by the digit of a group, or be written \\\\$");
  }
  return by_rows(of(Kind::string), {call.as(0, Kind::string)},
                 [regex, rewrite, count = RE2::MaxSubmatch(rewrite) + 1](const Row& row) {
                   const View text = row[0].text();
                   const char* done = text.begin();
                   std::string result;
                   bool fits = true;
                   for_each_match(*regex, text, count, [&](std::span<const View> groups) {
                     result.append(std::exchange(done, groups[0].end()), groups[0].begin());
                     regex->Rewrite(&result, rewrite, groups.data(), count);
                     return fits = !is_too_long(row, std::ssize(result) - std::ssize(text));
                   });
                   if (fits) row.out.append_text(result.append(done, text.end()));
                 });
}

Term split(C call) {
  const int64_t limit = call.size() > 2 && call.integer(2) > 0 ? call.integer(2) : INT64_MAX;
  return by_rows(Type::array(of(Kind::string)), {call.as(0, Kind::string)},
                 [regex = regex_of(call, call.text(1)), limit](const Row& row) {
                   const View text = row[0].text();
                   const char* done = text.begin();
                   Column& parts = row.out.children.front();
                   int64_t count = 1;
                   for_each_match(*regex, text, 1, [&](std::span<const View> groups) {
                     const View match = groups[0];
                     if (match.empty() &&
                         (match.begin() == text.begin() || (regex->pattern().empty() && match.begin() == text.end())))
                       return true;
                     if (count++ == limit) return false;
                     parts.append_text({std::exchange(done, match.end()), match.begin()});
                     return true;
                   });
                   parts.append_text({done, text.end()});
                   row.out.end_entries(parts.length);
                 });
}

constexpr Function kPatternFunctions[] = {
    {"like,ilike", 2, 3, like},
    {"rlike,regexp,regexp_like,~,~*,!~,!~*", 2, 2, regex_like},
    {"regexp_extract", 2, 3, matched_group},
    {"regexp_replace", 3, 3, replaced},
    {"split", 2, 3, split},
};

}  // namespace

std::span<const Function> pattern_functions() { return kPatternFunctions; }

}  // namespace freshet::compute
