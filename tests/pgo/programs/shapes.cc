// Templates, virtual calls, lambdas, constructors, exceptions and the deep inlining of the standard library.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual long area() const = 0;
};

struct Square : Shape {
    long side;
    __attribute__((noinline)) explicit Square(long length) : side(length)
    {
        if (length < 0)
            throw std::invalid_argument("negative");
    }
    long area() const override
    {
        return side * side;
    }
};

template <int Corners> struct Star : Shape {
    long area() const override
    {
        return Corners * (std::rand() % 100L);
    }
};

static std::vector<long> offsets(3, std::rand());

__attribute__((noinline)) long median_area(const std::vector<std::unique_ptr<Shape>> &shapes)
{
    std::vector<long> areas;
    for (const auto &shape : shapes)
        areas.push_back(shape->area() + offsets[areas.size() % 3]);
    std::sort(areas.begin(), areas.end(), [](long a, long b) { return a % 1000 < b % 1000; });
    return areas[areas.size() / 2];
}

int main(int argc, char **argv)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    for (long i = 0, count = argc > 1 ? std::atol(argv[1]) : 100; i < count; i++) {
        if (i % 3)
            shapes.push_back(std::make_unique<Square>(i));
        else
            shapes.push_back(std::make_unique<Star<5>>());
    }
    std::printf("%ld\n", median_area(shapes));
}
