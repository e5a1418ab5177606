// The options that say how files become rows.

#include <algorithm>

#include "engine/flows/topics/topics.h"
#include "engine/formats/text/encoding.h"

namespace freshet::topics {
namespace {

using enum CompatDefault::When;

constexpr std::string_view kMetadataFields =
    "file_path,file_name,file_size,file_modification_time,file_block_start,file_block_length";

void set_metadata_fields(S s, V v) {
  std::string choices(kMetadataFields);
  std::ranges::replace(choices, ',', '|');
  for (const std::string& name : split_list(v.text)) {
    const std::string field = parse_value(choice, name, choices).text;
    if (!std::ranges::contains(s.read.metadata_fields, field)) s.read.metadata_fields.push_back(field);
  }
}

void set_format(S s, V v) {
  s.read.format = static_cast<FormatName>(std::ranges::find(kFormatNames, v.text) - kFormatNames.begin());
}

const std::string& not_empty(V v) {
  if (v.text.empty()) fail("it cannot be empty");
  return v.text;
}

void set_line_separator(S s, V v) {
  if (s.read.format == FormatName::json && !v.text.empty() && v.text.find_first_not_of("\r\n") != std::string::npos) {
    fail("JSON records can be separated only by white space");
  }
  s.read.csv.line_separator = s.read.records.text.separator = v.text;
}

void set_row_tag(S s, V v) {
  if (not_empty(v).find_first_of("<>/ ") != std::string::npos)
    fail("give one element's name, with no brackets or path");
  s.read.records.xml.row_tag = v.text;
}

void set_longest_field(S s, V v) {
  if (v.text != "-1") s.read.csv.max_field_characters = parse_value(count, v.text).within(1);
}

std::vector<Option> format_options() {
  return {
      {.flag = "format",
       .names = {"cloudFiles.format"},
       .kind = choice,
       .value = "json|csv|xml|parquet|orc|avro|text|binaryFile",
       .otherwise = "by each file's extension",
       .help = "The format of every file. No extension stands for `text` or `binaryFile`.",
       .apply = set_format},
      {.flag = "encoding",
       .names = {"encoding", "charset"},
       .value = "NAME",
       .otherwise = "UTF-8",
       .help = "The encoding of files with no byte-order mark, such as `windows-1252`.",
       .apply =
           [](S s, V v) {
             check_encoding_name(v.text);
             s.read.encoding = v.text;
           }},
      {.names = {"mode"},
       .kind = choice,
       .value = "PERMISSIVE|DROPMALFORMED|FAILFAST",
       .otherwise = "PERMISSIVE",
       .help = "A malformed record is kept for `freshet bad`, is only counted, or stops the load.",
       .apply = [](S s, V v) { s.read.mode = static_cast<ParseMode>(v.number); }},
      {.names = {"maxRecordBytes"},
       .kind = bytes,
       .value = "SIZE",
       .otherwise = "256MiB",
       .help = "The limit on one record, after decompression.",
       .apply = [](S s, V v) { s.read.max_record_bytes = v.within(1, kGiB); }},
      {.names = {"chunkBytes"},
       .kind = bytes,
       .value = "SIZE",
       .otherwise = "256KiB",
       .help = "The piece of a large file that one thread takes at a time. It changes no row.",
       .apply = [](S s, V v) { s.read.chunk_bytes = static_cast<uint32_t>(v.within(kKiB, 256 * kMiB)); }},
      {.names = {"multiLine"}, .kind = boolean, .help = "With either value a record may span lines."},
      {.names = {"columnNameOfCorruptRecord"},
       .refusal = "A malformed record is never a row: `freshet bad` lists it, and `badRecordsPath` gets a copy."},
      {.names = {"singleVariantColumn"}, .refusal = "Freshet writes no VARIANT columns."},
  };
}

std::vector<Option> schema_options() {
  return {
      {.flag = "schema",
       .value = "SCHEMA|@FILE",
       .otherwise = "inferred",
       .help = "The columns, as `name TYPE, ...` with Spark's type names, or in Spark's JSON form.",
       .apply = [](S s, V v) { s.schema.schema = parse_schema(v.text); }},
      {.flag = "hints",
       .names = {"cloudFiles.schemaHints"},
       .value = "HINTS",
       .help = "The starting types of some columns, as `price DOUBLE, user.born DATE, items.element.qty INT`.",
       .apply = [](S s, V v) { s.schema.hints = parse_hints(v.text); }},
      {.flag = "evolution",
       .names = {"cloudFiles.schemaEvolutionMode"},
       .kind = choice,
       .value = "addNewColumns|addNewColumnsWithTypeWidening|rescue|failOnNewColumns|none",
       .otherwise = "addNewColumns; rescue with a schema",
       .compat = {"none", with_schema},
       .help = "A new column is added; added, and types widen too; rescued; stops the load; or is dropped.",
       .apply = [](S s, V v) { s.schema.evolution = static_cast<Evolution>(v.number); }},
      {.flag = "stop-on-new-columns",
       .kind = boolean,
       .otherwise = "false",
       .compat = {"true"},
       .help = "Exit 3 once new columns are stored. The next run goes on.",
       .apply = [](S s, V v) { s.schema.stop_on_new_columns = v.on(); }},
      {.names = {"cloudFiles.inferColumnTypes", "inferSchema"},
       .kind = boolean,
       .otherwise = "true",
       .compat = {"false"},
       .help = "False makes every new column a string, with objects and arrays as JSON text. Parquet, ORC and Avro "
               "keep their types.",
       .apply = [](S s, V v) { s.schema.infer_types = v.on(); }},
      {.names = {"primitivesAsString"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Keep objects and arrays, but make every new leaf a string.",
       .apply = [](S s, V v) { s.schema.leaves_as_strings = v.on(); }},
      {.names = {"dropFieldIfAllNull"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Leave out a new column until it has a value.",
       .apply = [](S s, V v) { s.schema.drop_all_null = v.on(); }},
      {.names = {"maxColumns"},
       .kind = count,
       .value = "N",
       .otherwise = "20480",
       .help = "The most leaf columns in the table, and the most fields in a CSV record.",
       .apply = [](S s, V v) { s.schema.max_columns = s.read.csv.max_columns = v.within(1, 1'000'000); }},
      {.names = {"cloudFiles.schemaLocation"}, .value = "DIR", .help = "Unused: the schema is kept in the table."},
      {.names = {"mergeSchema"},
       .kind = boolean,
       .help = "The files' columns are merged, and the table follows as `--evolution` says.",
       .refusal = "`--evolution rescue` and `--evolution failOnNewColumns` keep the schema as it is.",
       .refused = "false"},
      {.names = {"readerCaseSensitive"},
       .kind = boolean,
       .help = "Names match in any letter case.",
       .refusal = "Names always match in any letter case, as they do in a Delta table.",
       .refused = "true"},
      {.names = {"samplingRatio"}, .value = "SHARE", .help = "Unused: a new column's type fits every value."},
      {.names = {"spark.databricks.cloudFiles.schemaInference.sampleSize.numBytes"},
       .kind = bytes,
       .value = "SIZE",
       .help = "Unused, for the same reason."},
      {.names = {"spark.databricks.cloudFiles.schemaInference.sampleSize.numFiles"},
       .kind = count,
       .value = "N",
       .help = "Unused, for the same reason."},
  };
}

std::vector<Option> added_column_options() {
  return {
      {.flag = "metadata",
       .value = "FIELDS",
       .bare = kMetadataFields,
       .help = "Add `_metadata` with these fields, or all: `file_path`, `file_name`, `file_size`, "
               "`file_modification_time`, `file_block_start`, `file_block_length`.",
       .apply = set_metadata_fields},
      {.flag = "source-column",
       .kind = boolean,
       .otherwise = "false",
       .help = "Add `_source_file` to a table that another tool made. Freshet's own tables have it.",
       .apply = [](S s, V v) { s.schema.source_column = v.on(); }},
      {.names = {"rescuedDataColumn"},
       .value = "NAME",
       .otherwise = "_rescued_data",
       .help = "Names the rescue column, and asks for it in mode `none` and in a table that another tool made.",
       .apply = [](S s, V v) { s.schema.rescued_column = v.text; }},
      {.names = {"spark.databricks.sql.rescuedDataColumn.filePath.enabled"},
       .kind = boolean,
       .otherwise = "true",
       .help = "Whether rescued data names its file in `_file_path`.",
       .apply = [](S s, V v) { s.read.rescued_file_path = v.on(); }},
      {.names = {"cloudFiles.partitionColumns"},
       .value = "KEYS",
       .otherwise = "all",
       .help = "The `key=value` folders that become columns. Empty takes none.",
       .apply = [](S s, V v) { s.read.folder_columns = split_list(v.text); }},
  };
}

std::vector<Option> value_options() {
  return {
      {.names = {"dateFormat"},
       .value = "PATTERN",
       .help = "A Spark pattern such as `dd/MM/yyyy`, tried before the built-in spellings.",
       .apply = [](S s, V v) { s.read.values.date_format = v.text; }},
      {.names = {"timestampFormat"},
       .value = "PATTERN",
       .help = "The same for timestamps.",
       .apply = [](S s, V v) { s.read.values.timestamp_format = v.text; }},
      {.names = {"timestampNTZFormat"},
       .value = "PATTERN",
       .help = "The same for timestamps with no zone.",
       .apply = [](S s, V v) { s.read.values.timestamp_ntz_format = v.text; }},
      {.names = {"timeZone"},
       .value = "ZONE",
       .otherwise = "UTC",
       .help = "The zone of times that name none, when they enter a `timestamp` column.",
       .apply = [](S s, V v) { s.read.values.time_zone = v.text; }},
      {.names = {"locale"},
       .value = "TAG",
       .help = "A language tag such as `de-DE`, which settles the decimal mark.",
       .apply = [](S s, V v) { s.read.values.locale = v.text; }},
      {.names = {"preferDate"},
       .kind = boolean,
       .otherwise = "true",
       .compat = {"false", for_json},
       .help = "Infer dates.",
       .apply = [](S s, V v) { s.read.values.infer_dates = v.on(); }},
      {.names = {"inferTimestamp"},
       .kind = boolean,
       .otherwise = "true",
       .compat = {"false", for_json},
       .help = "Infer timestamps.",
       .apply = [](S s, V v) { s.read.values.infer_timestamps = v.on(); }},
      {.names = {"prefersDecimal"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Infer fractions as decimals rather than doubles.",
       .apply = [](S s, V v) { s.read.values.prefer_decimal = v.on(); }},
      {.names = {"nanValue"},
       .value = "TEXT",
       .help = "A further spelling of NaN.",
       .apply = [](S s, V v) { s.read.values.nan_value = v.text; }},
      {.names = {"positiveInf"},
       .value = "TEXT",
       .help = "A further spelling of infinity.",
       .apply = [](S s, V v) { s.read.values.positive_infinity = v.text; }},
      {.names = {"negativeInf"},
       .value = "TEXT",
       .help = "A further spelling of negative infinity.",
       .apply = [](S s, V v) { s.read.values.negative_infinity = v.text; }},
  };
}

std::vector<Option> json_options() {
  return {
      {.names = {"allowComments"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Accept `//` and `/* */` comments.",
       .apply = [](S s, V v) { s.read.json.comments = v.on(); }},
      {.names = {"allowSingleQuotes"},
       .kind = boolean,
       .otherwise = "false",
       .compat = {"true"},
       .help = "Accept strings in single quotes.",
       .apply = [](S s, V v) { s.read.json.single_quotes = v.on(); }},
      {.names = {"allowUnquotedFieldNames"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Accept keys without quotes.",
       .apply = [](S s, V v) { s.read.json.unquoted_names = v.on(); }},
      {.names = {"allowUnquotedControlChars"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Accept control characters in strings.",
       .apply = [](S s, V v) { s.read.json.control_characters = v.on(); }},
      {.names = {"allowBackslashEscapingAnyCharacter"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Accept a backslash before any character.",
       .apply = [](S s, V v) { s.read.json.any_escape = v.on(); }},
      {.names = {"allowNumericLeadingZeros"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Read `007` as a number.",
       .apply = [](S s, V v) { s.read.json.leading_zeros = s.read.values.allow_leading_zeros = v.on(); }},
      {.names = {"allowNonNumericNumbers"},
       .kind = boolean,
       .otherwise = "true",
       .help = "Accept `NaN` and `Infinity`.",
       .apply = [](S s, V v) { s.read.json.non_numeric_numbers = v.on(); }},
  };
}

std::vector<Option> csv_options() {
  return {
      {.names = {"header"},
       .kind = boolean,
       .otherwise = "true",
       .compat = {"false", with_schema},
       .help = "Whether files start with their columns' names. If not, fields take the schema's names in order, or "
               "`_c0`, `_c1` and so on.",
       .apply =
           [](S s, V v) {
             s.read.csv.header = v.on();
             s.read.csv.header_stated = true;
           }},
      {.names = {"sep", "delimiter"},
       .kind = escaped,
       .value = "TEXT",
       .otherwise = "found from each file",
       .compat = {","},
       .help = "What stands between fields. It may be several characters.",
       .apply = [](S s, V v) { s.read.csv.separator = not_empty(v); }},
      {.names = {"lineSep"},
       .kind = escaped,
       .value = "TEXT",
       .otherwise = "LF, CRLF or CR",
       .help = "What ends a record of CSV or of text. For JSON it can only be a line end.",
       .apply = set_line_separator},
      {.names = {"quote"},
       .kind = character,
       .value = "CHARACTER",
       .otherwise = "\"",
       .help = "What quotes a field. Empty turns quoting off.",
       .apply = [](S s, V v) { s.read.csv.quote = v.text[0]; }},
      {.names = {"escape"},
       .kind = character,
       .value = "CHARACTER",
       .otherwise = "found from each file",
       .compat = {"\\"},
       .help = "What escapes a quote inside quotes: usually a second quote, or a backslash.",
       .apply = [](S s, V v) { s.read.csv.escape = v.text[0]; }},
      {.names = {"comment"},
       .kind = character,
       .value = "CHARACTER",
       .help = "Skip the lines that start with it.",
       .apply = [](S s, V v) { s.read.csv.comment = v.text[0]; }},
      {.names = {"skipRows"},
       .kind = count,
       .value = "N",
       .otherwise = "0",
       .help = "Lines to skip above the header.",
       .apply = [](S s, V v) { s.read.csv.skip_rows = v.number; }},
      {.names = {"nullValue"},
       .value = "TEXT",
       .help = "An unquoted field with this text is null, as an empty one is. So is an XML element or attribute.",
       .apply = [](S s, V v) { s.read.records.xml.null_value = s.read.csv.null_value = v.text; }},
      {.names = {"emptyValue"},
       .value = "TEXT",
       .otherwise = "empty",
       .help = "What `\"\"` stands for.",
       .apply = [](S s, V v) { s.read.csv.empty_value = v.text; }},
      {.names = {"ignoreLeadingWhiteSpace"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Trim the start of strings. Spaces around names, numbers and dates never count.",
       .apply = [](S s, V v) { s.read.csv.trim_leading = v.on(); }},
      {.names = {"ignoreTrailingWhiteSpace"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Trim the end of strings.",
       .apply = [](S s, V v) { s.read.csv.trim_trailing = v.on(); }},
      {.names = {"maxCharsPerColumn"},
       .value = "N",
       .otherwise = "-1",
       .help = "A record with a longer field is a bad record. -1 sets no limit.",
       .apply = set_longest_field},
      {.names = {"enforceSchema"},
       .kind = boolean,
       .help = "Each file's header is matched by name.",
       .refusal = "To match by position, give `header=false` and `skipRows=1`.",
       .refused = "true"},
      {.names = {"unescapedQuoteHandling"},
       .kind = choice,
       .value = "STOP_AT_DELIMITER",
       .help = "A quote inside an unquoted field is a character.",
       .refusal = "Freshet has one rule for stray quotes.",
       .refused = "STOP_AT_CLOSING_QUOTE|BACK_TO_DELIMITER|SKIP_VALUE|RAISE_ERROR"},
      {.names = {"charToEscapeQuoteEscaping"}, .refusal = "The escape character is what escapes itself."},
  };
}

std::vector<Option> xml_options() {
  return {
      {.names = {"rowTag"}, .value = "NAME", .help = "The element that is a row. XML needs it.", .apply = set_row_tag},
      {.names = {"rootTag"}, .value = "NAME", .help = "Unused: rows are found under any root."},
      {.names = {"attributePrefix"},
       .value = "TEXT",
       .otherwise = "_",
       .help = "What an attribute's column starts with.",
       .apply = [](S s, V v) { s.read.records.xml.attribute_prefix = v.text; }},
      {.names = {"valueTag"},
       .value = "NAME",
       .otherwise = "_VALUE",
       .help = "The field for the text of an element that has attributes or children too.",
       .apply = [](S s, V v) { s.read.records.xml.value_tag = not_empty(v); }},
      {.names = {"excludeAttribute"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Leave out attributes.",
       .apply = [](S s, V v) { s.read.records.xml.exclude_attributes = v.on(); }},
      {.names = {"ignoreNamespace"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Drop the prefixes of names, also when looking for `rowTag`.",
       .apply = [](S s, V v) { s.read.records.xml.ignore_namespace = v.on(); }},
      {.names = {"ignoreSurroundingSpaces"},
       .kind = boolean,
       .otherwise = "true",
       .help = "Trim values.",
       .apply = [](S s, V v) { s.read.records.xml.trims = v.on(); }},
      {.names = {"rowValidationXSDPath"},
       .value = "FILE",
       .help = "A row that is not valid under this local XSD file is a bad record.",
       .apply = [](S s, V v) { s.read.records.xml.row_schema_path = not_empty(v); }},
  };
}

std::vector<Option> typed_options() {
  return {
      {.names = {"wholeText"},
       .kind = boolean,
       .otherwise = "false",
       .help = "Under `--format text`, a file is one row.",
       .apply = [](S s, V v) { s.read.records.text.whole_text = v.on(); }},
      {.names = {"truncateNanos"},
       .kind = boolean,
       .otherwise = "false",
       .help =
           "Drop the digits past microseconds of timestamps in Parquet, ORC and Avro. Otherwise such values are text.",
       .apply = [](S s, V v) { s.read.records.truncate_nanos = v.on(); }},
      {.names = {"datetimeRebaseMode", "int96RebaseMode"},
       .kind = choice,
       .value = "CORRECTED",
       .help = "Dates and timestamps are read as they are stored.",
       .refusal = "Freshet does not move dates before 1582 between calendars.",
       .refused = "LEGACY|EXCEPTION"},
      {.names = {"avroSchema"}, .refusal = "Each file is read by its own schema; `--schema` gives the table's."},
  };
}

}  // namespace

std::vector<Topic> reader_topics() {
  return {{"Reading files", OptionScope::reading, format_options()},
          {"Schema", OptionScope::reading, schema_options()},
          {"Added columns", OptionScope::reading, added_column_options()},
          {"Numbers, dates and times", OptionScope::reading, value_options()},
          {"JSON", OptionScope::reading, json_options()},
          {"CSV", OptionScope::reading, csv_options()},
          {"XML", OptionScope::reading, xml_options()},
          {"Parquet, ORC, Avro and text", OptionScope::reading, typed_options()}};
}

}  // namespace freshet::topics
