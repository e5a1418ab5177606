#include "engine/discovery/skipped_names.h"

#include <boost/regex.hpp>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/formats/text/side_files.h"

namespace freshet {
namespace {

std::function<bool(std::string_view)> searcher(const std::string& pattern) {
  if (pattern.empty()) return [](std::string_view) { return false; };
  try {
    return [regex = boost::regex(pattern)](std::string_view name) {
      try {
        return boost::regex_search(name.begin(), name.end(), regex);
      } catch (const std::runtime_error&) {
        fail(Exit::usage, "ignoredPathSegmentRegex takes too long on the name {}; simplify it", printable(name));
      }
    };
  } catch (const boost::regex_error& error) {
    fail(Exit::usage, "ignoredPathSegmentRegex is not a regular expression: {}", printable(error.what()));
  }
}

}  // namespace

SkippedNames::SkippedNames(const std::optional<std::string>& hidden_regex) {
  if (hidden_regex) hidden_ = searcher(*hidden_regex);
}

bool SkippedNames::is_hidden(std::string_view name) const {
  return hidden_ ? hidden_(name) : name.starts_with('.') || name.starts_with('_');
}

bool SkippedNames::skips_file(std::string_view name) const {
  return is_hidden(name) || side_files::is_unfinished(name) || side_files::is_companion(name);
}

bool SkippedNames::skips_folder(std::string_view name) const {
  return (is_hidden(name) && !is_key_value(name)) || side_files::is_unfinished(name);
}

}  // namespace freshet
