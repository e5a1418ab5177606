// A document is cut only before a start tag outside its rows. So its last text has its last tags, which show whether it
// is complete.

#include "engine/base/error.h"
#include "engine/base/units.h"
#include "engine/formats/formats.h"
#include "engine/formats/json/brackets.h"
#include "engine/formats/text/encoding.h"
#include "engine/formats/xml/row_walker.h"
#include "engine/formats/xml/scanner.h"

namespace freshet::xml {
namespace {

using Is = Piece::Is;
constexpr size_t kStrideBytes = 64 * kKiB;

struct XmlDialect : Dialect {
  /// The element that must close last. Empty if the file starts with a row, or with an empty element.
  std::string root;
  Entities entities;
};

class XmlFormat final : public Format {
 public:
  XmlFormat(const XmlSettings& settings, uint64_t max_record_bytes)
      : settings_(settings),
        scanner_(settings.row_tag, settings.ignore_namespace),
        parser_(settings, max_record_bytes),
        walker_(settings.value_tag) {}

  std::string stated_encoding(std::string_view head) const override {
    using namespace std::string_view_literals;
    if (head.starts_with("<\0?\0"sv)) return "UTF-16LE";
    if (head.starts_with("\0<\0?"sv)) return "UTF-16BE";
    if (!head.starts_with("<?xml")) return {};
    const std::string_view declaration = head.substr(0, head.find('>'));
    const size_t quote = declaration.find_first_of("\"'", declaration.find("encoding"));
    if (quote == std::string_view::npos) return {};
    std::string name(declaration.substr(quote + 1, declaration.find(declaration[quote], quote + 1) - quote - 1));
    // The declaration could be read, so it is not in UTF-16, whatever it says.
    if (equals_ignoring_case(name.substr(0, 3), "UTF") || equals_ignoring_case(name, "unicode")) return {};
    try {
      check_encoding_name(name);
    } catch (const Error&) {
      fail("it declares the encoding '{}', which is not known; name its encoding with --encoding", excerpt(name));
    }
    return name;
  }

  std::shared_ptr<const Dialect> sniff(std::string_view head, bool whole, std::string_view, std::string_view) override {
    if (settings_.row_tag.empty()) fail("it is XML; say which element is a row with -o rowTag=NAME");
    const size_t start = head.find_first_not_of(" \t\r\n");
    if (start != std::string_view::npos && head[start] != '<') fail("it does not start as XML does, with '<'");
    const Piece first = scanner_.next(head, 0);
    const bool is_known =
        first.is != Is::nothing && (first.is != Is::unfinished || head.substr(first.begin).contains('>'));
    if (!whole && (!is_known || first.name.empty() || (first.is == Is::unfinished && !scanner_.names_row(first.name))))
      return nullptr;
    if (first.is == Is::nothing && start != std::string_view::npos)
      fail("it ends before its first element; it loads once it is complete");
    const auto dialect = std::make_shared<XmlDialect>();
    if (first.is == Is::start) dialect->root = first.name;
    dialect->entities = plain_entities(head.substr(0, first.begin));
    return dialect;
  }

  Extent cut(const Dialect& /*dialect*/, std::string_view bytes) override {
    Extent whole;
    bool has_rows = false;
    for (Piece piece{.is = Is::end}; piece.is < Is::unfinished; has_rows |= piece.is == Is::row) {
      piece = scanner_.next(bytes, piece.end);
      if (piece.starts_element()) whole = {piece.begin, 0, has_rows};
    }
    whole.lines = count_byte(bytes.substr(0, whole.bytes), '\n');
    return whole;
  }

  std::optional<size_t> after_oversized(const Dialect&, std::string_view) override {
    fail(
        "one of its <{}> rows is past the limit on a record's size, which --memory and -o maxRecordBytes set, or never "
        "ends; rowTag may name an element that holds all the others",
        printable(settings_.row_tag));
  }

  void check_end(const Dialect& dialect, const Text& last, bool had_records) override {
    const std::string& root = static_cast<const XmlDialect&>(dialect).root;
    bool is_closed = true;
    size_t elements = 0;
    std::string_view other;  // The root's last child, which is likely to be what was meant.
    for (Piece piece; (piece = scanner_.next(last.bytes, piece.end)).is != Is::nothing;) {
      if (piece.is == Is::unfinished) {
        fail(
            "what starts on line {}, '{}', never ends: the file is cut short, or lacks an end tag; it loads once it is "
            "complete",
            last.line + count_byte(last.bytes.substr(0, piece.begin), '\n'),
            excerpt(last.bytes.substr(piece.begin), 30));
      }
      had_records |= piece.is == Is::row;
      is_closed = root.empty() || (piece.is != Is::start && piece.name == root);
      elements += piece.starts_element() ? 1 : 0;
      if (piece.name != root) other = piece.name;
    }
    if (!is_closed) fail("it ends before </{}>, so it is cut short; it loads once it is complete", printable(root));
    // A root alone is an export with no rows.
    if (!had_records && (elements > 1 || (!root.empty() && !other.empty()))) {
      fail("it has no <{}>, but other elements, such as <{}>; correct rowTag, or dismiss the file with `freshet skip`",
           printable(settings_.row_tag), excerpt(other.empty() ? root : other));
    }
  }

  Stride parse(const Dialect& dialect, const Text& text, Rows& rows) override {
    Extent done;
    for (size_t records = rows.stride_records(), at = 0; at < text.bytes.size();) {
      const Piece piece = scanner_.next(text.bytes, at);
      const bool ends_stride = piece.starts_element() && at > 0 && (piece.begin >= kStrideBytes || records == 0);
      done = {piece.begin, done.lines + count_byte(text.bytes.substr(done.bytes, piece.begin - done.bytes), '\n')};
      if (ends_stride) return {done};
      at = piece.end;
      const std::string_view record = text.bytes.substr(piece.begin, piece.end - piece.begin);
      const uint64_t line = text.line + done.lines;
      if (piece.is == Is::end && scanner_.names_row(piece.name))
        rows.reject(line, record, "a row ends that never started");
      if (piece.is != Is::row) continue;
      --records;
      const Node* node = parser_.parse(record, static_cast<const XmlDialect&>(dialect).entities);
      node != nullptr ? walker_.load(*node, record, text.offset + piece.begin, line, rows)
                      : rows.reject(line, record, parser_.fault());
    }
    return {{text.bytes.size(), done.lines + count_byte(text.bytes.substr(done.bytes), '\n')}};
  }

 private:
  const XmlSettings& settings_;
  Scanner scanner_;
  RowParser parser_;
  RowWalker walker_;
};

}  // namespace
}  // namespace freshet::xml

namespace freshet {

Framing* freshet_make_xml(const FormatSettings& settings) {
  return new xml::XmlFormat(settings.records.xml, settings.max_record_bytes);
}

}  // namespace freshet
