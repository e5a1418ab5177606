#pragma once

#include <string>
#include <string_view>

namespace freshet {

/// Replaces the bytes that `escapes` takes by `%XX`.
std::string percent_encode(std::string_view text, bool (*escapes)(unsigned char));
/// The same for every byte but ASCII letters, digits and those in `kept`.
std::string percent_encode_all_but(std::string_view text, std::string_view kept);

/// A key as S3 spells it in events, rules and listings: a space is `+`, and '/' stays.
std::string form_encode(std::string_view text);
std::string form_decode(std::string text);

}  // namespace freshet
