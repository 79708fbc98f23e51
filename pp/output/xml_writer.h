// Writes XML 1.0 as it is made, and keeps it well-formed whatever bytes the profiled system put in a name.
//
// It is not a library's writer because OProfile's layout fixes the white space inside tags too.
#pragma once

#include "pp/output/output.h"

#include <vector>

namespace op {

struct XmlAttribute {
    std::string_view name;
    std::string value;           ///< Any bytes.
    std::string_view gap = " ";  ///< The white space before it.
};

using XmlAttributes = std::vector<XmlAttribute>;

/// Safe as text and between quotes. Control characters, and what XML has no character for, become `\xNN`.
[[nodiscard]] std::string xml_escaped(std::string_view bytes);

/// Each tag starts a line, and none is indented. The names of elements and attributes are not checked.
class XmlWriter {
public:
    /// Writes the XML declaration.
    explicit XmlWriter(Output& output) : output_(&output) { output.write_line(R"(<?xml version="1.0" ?>)"); }

    /// An element whose children `fill` writes.
    template <class Fill>
    void element(std::string_view name, const XmlAttributes& attributes, Fill fill) {
        write_tag(name, attributes, ">\n");
        fill();
        output_->write(std::string("</").append(name).append(">\n"));
    }

    void empty_element(std::string_view name, const XmlAttributes& attributes = {}) {
        write_tag(name, attributes, "/>\n");
    }
    /// Within element(). No line break follows it.
    void text(std::string_view bytes) { output_->write(xml_escaped(bytes)); }
    void blank_line() { output_->write("\n"); }

private:
    void write_tag(std::string_view name, const XmlAttributes& attributes, std::string_view end);

    Output* output_;
};

}  // namespace op
