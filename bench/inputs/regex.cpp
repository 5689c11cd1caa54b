// A few lines that instantiate a great deal of the standard library.

#include <iostream>
#include <map>
#include <regex>
#include <string>

int main(int, char **argv) {
    const std::regex pattern(argv[1]);
    std::map<std::string, int> counts;
    for (std::string line; std::getline(std::cin, line);)
        for (std::sregex_iterator it(line.begin(), line.end(), pattern), end; it != end; ++it)
            counts[it->str()]++;
    for (const auto &entry : counts)
        std::cout << std::regex_replace(entry.first, pattern, "[$&] ") << entry.second << '\n';
}
