#include "pp/output/xml_writer.h"

#include "libop/base/text.h"

#include <algorithm>
#include <array>

namespace op {

std::string xml_escaped(std::string_view bytes) {
    using Replacement = std::pair<std::string_view, std::string_view>;
    // The last two are U+FFFE and U+FFFF, which are good UTF-8 but not characters of XML.
    constexpr std::array<Replacement, 7> replacements{{{"&", "&amp;"},
                                                       {"<", "&lt;"},
                                                       {">", "&gt;"},
                                                       {"\"", "&quot;"},
                                                       {"'", "&apos;"},
                                                       {"\xef\xbf\xbe", R"(\xef\xbf\xbe)"},
                                                       {"\xef\xbf\xbf", R"(\xef\xbf\xbf)"}}};
    const std::string plain = printable(bytes);
    std::string text;
    for (std::string_view rest = plain; !rest.empty();) {
        const auto* found = std::ranges::find_if(
            replacements, [&](const Replacement& each) { return rest.starts_with(each.first); });
        const auto [from, to] =
            found != replacements.end() ? *found : Replacement{rest.substr(0, 1), rest.substr(0, 1)};
        text += to;
        rest.remove_prefix(from.size());
    }
    return text;
}

XmlWriter::XmlWriter(Output& output) : output_(&output) {
    output.write_line(R"(<?xml version="1.0" ?>)");
}

void XmlWriter::empty_element(std::string_view name, const XmlAttributes& attributes) {
    write_tag(name, attributes, "/>\n");
}

void XmlWriter::text(std::string_view bytes) {
    output_->write(xml_escaped(bytes));
}

void XmlWriter::blank_line() {
    output_->write("\n");
}

void XmlWriter::write_tag(std::string_view name, const XmlAttributes& attributes, std::string_view end) {
    std::string tag = "<";
    tag += name;
    for (const XmlAttribute& attribute : attributes) {
        tag.append(attribute.gap).append(attribute.name).append("=\"");
        tag.append(xml_escaped(attribute.value)).append("\"");
    }
    output_->write(tag.append(end));
}

void XmlWriter::write_end_tag(std::string_view name) {
    output_->write(std::string("</").append(name).append(">\n"));
}

}  // namespace op
