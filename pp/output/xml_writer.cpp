#include "pp/output/xml_writer.h"

#include "libop/base/text.h"
#include "pp/output/plain_text.h"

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
    std::string text = printable(bytes);
    for (const auto& [from, to] : replacements) {
        text = replaced(text, from, to);
    }
    return text;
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

}  // namespace op
