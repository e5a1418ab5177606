#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace freshet::rest {

/// What a template's variable stands for. It is unset if it has no items.
struct Value {
  struct Item {
    std::string text;
    /// Whether JSON takes it without quotes.
    bool is_number = false;

    bool operator==(const Item&) const = default;
  };
  std::vector<Item> items;
  bool is_list = false;

  /// Empty text is unset.
  static Value of(std::string text, bool is_number = false);

  bool operator==(const Value&) const = default;
};
using Values = std::map<std::string, Value, std::less<>>;

/// Text with `${variable|filter}` in it, and sections `$[…]` that are left out if one of their variables is unset.
/// Values are escaped for the place where the text goes, and by their filter for a query language inside it.
class Template {
 public:
  enum class Place { plain, path, parameter, json };

  Template() = default;
  /// Throws if `text` is malformed, names a variable that `known` lacks, or lets a value become part of a query.
  Template(std::string_view text, Place place, const std::vector<std::string>& known);

  bool mentions(std::string_view variable) const;
  /// Nothing if a variable outside any section is unset; but for a whole JSON value, that is null. Throws a usage error
  /// for a value that its filter refuses.
  std::optional<std::string> fill(const Values& values) const;

 private:
  enum class Filter { none, name, number, quoted, condition, path, raw, each };
  struct Piece {
    enum class Kind { literal, variable, opening, closing };
    Kind kind = Kind::literal;
    /// The literal, or the variable's name.
    std::string text;
    Filter filter = Filter::none;
    std::string member;
    bool in_string = false;
  };

  static Piece read_variable(std::string_view inside, const std::vector<std::string>& known);
  static Value::Item filtered(const Piece& piece, Value::Item item);
  void check_json() const;
  void put(std::string& out, const Piece& piece, const Value& value) const;

  Place place_ = Place::plain;
  std::vector<Piece> pieces_;
};

}  // namespace freshet::rest
