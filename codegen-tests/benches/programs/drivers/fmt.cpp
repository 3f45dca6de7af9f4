#define FMT_HEADER_ONLY
#include "workload.h"
#include <algorithm>
#include <fmt/format.h>
#include <map>
#include <regex>
#include <unordered_map>
#include <vector>

int main(int argc, char **argv) {
    int scale = scale_of(argc, argv);
    std::vector<std::string> lines;
    for (int i = 0; i < scale * 12000; i++) {
        uint32_t number = rng();
        lines.push_back(fmt::format("{:>8x} {:.3e} {} {:+09d}", number, number / 7.0, 1.0f / (number | 1), i));
    }
    std::sort(lines.begin(), lines.end());
    std::unordered_map<std::string, int> counts;
    std::regex pattern("([0-9])\\.([0-9]+)e");
    std::smatch found;
    for (size_t i = 0; i < lines.size(); i += 2)
        if (std::regex_search(lines[i], found, pattern)) counts[found[2]]++;
    std::string summary;
    for (auto &[digits, count] : std::map<std::string, int>(counts.begin(), counts.end())) summary += fmt::format("{}:{} ", digits, count);
    try {
        summary += fmt::format(fmt::runtime("{:d}"), "text");
    } catch (const fmt::format_error &error) {
        summary += error.what();
    }
    printf("%zu %llx\n", counts.size(), checksum(summary.data(), summary.size()));
}
