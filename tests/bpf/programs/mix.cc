// Virtual calls, containers, atomics, streams and exceptions.
#include <algorithm>
#include <map>
#include <memory>
#include <random>
#include <sstream>
#include <stdexcept>
#include <unordered_map>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual double area() const = 0;
};

struct Square : Shape {
    double side;
    explicit Square(double length) : side(length)
    {
    }
    double area() const override
    {
        return side * side;
    }
};

struct Circle : Square {
    using Square::Square;
    double area() const override
    {
        if (side > 9.98)
            throw std::range_error("too large");
        return 0.785 * side * side;
    }
};

int main()
{
    std::mt19937 random(1);
    size_t score = 0;
    for (int round = 0; round < 3000; round++) {
        std::map<std::string, std::shared_ptr<Shape>> shapes;
        std::unordered_map<std::string, int> seen;
        std::vector<double> areas;
        for (int i = 0; i < 300; i++) {
            std::ostringstream name;
            name << "shape " << random() % 200;
            double side = std::uniform_real_distribution<>(0, 10)(random);
            shapes[name.str()] =
                seen[name.str()]++ % 2 ? std::make_shared<Square>(side) : std::make_shared<Circle>(side);
        }
        for (auto [name, shape] : shapes) {
            try {
                areas.push_back(shape->area() + (dynamic_cast<Circle *>(shape.get()) ? 1 : 0));
            } catch (const std::exception &) {
                score += name.find('1');
            }
        }
        std::sort(areas.begin(), areas.end());
        score += std::count_if(areas.begin(), areas.end(), [](double area) { return area > 30; });
    }
    return score == 0;
}
