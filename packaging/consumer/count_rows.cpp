// Loads a folder into a table, and prints how many rows were new: count_rows SOURCE TABLE

#include <freshet/freshet.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  try {
    std::cout << freshet::load(argv[1], argv[2]).rows_written << " rows\n";
  } catch (const freshet::Failure& failure) {
    std::cerr << failure.what() << '\n';
    return static_cast<int>(failure.kind());
  }
}
