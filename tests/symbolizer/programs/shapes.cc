// Templates, lambdas, a local class, virtual calls and a catch block.
extern "C" volatile int sink;
volatile int sink;

namespace shapes
{
template <typename T> struct Box {
    T value;
    T get() const
    {
        sink = sink + 1;
        return value;
    }
    template <typename U> __attribute__((noinline)) bool operator<(const Box<U> &) const
    {
        return sink > 3;
    }
};

struct Shape {
    virtual int area(int scale) const = 0;
    virtual ~Shape()
    {
        sink = 0;
    }
};

struct Square : Shape {
    Box<Box<int>> side{{4}};
    int area(int scale) const override;
};

int Square::area(int scale) const
{
    if (scale < 0)
        throw scale;
    return side.get().get() * scale + (side < side);
}

namespace
{
template <typename F> __attribute__((noinline)) int repeat(int times, F action, decltype(nullptr))
{
    int total = 0;
    for (int i = 0; i < times; i++)
        total += action(i);
    return total;
}
} // namespace

inline int measure(const Shape &shape, int times)
{
    struct Local {
        __attribute__((noinline)) static int twice(int n)
        {
            return 2 * n + sink;
        }
    };
    auto first = [&](int i) { return shape.area(i); };
    auto second = [&](int i) __attribute__((noinline)) { return Local::twice(i) + sink; };
    return repeat(times, first, nullptr) + repeat(times, second, nullptr);
}
} // namespace shapes

int main(int argc, char **)
{
    try {
        return shapes::measure(shapes::Square(), argc) == 1;
    } catch (int) {
        return sink;
    }
}
