import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;

/**
 * Reaches a few leaves by many paths, for ever. In the first round, each leaf prints the JVM's own trace of its
 * callers. Arguments: the JNI library, and a file whose appearance makes compiled code invalid.
 */
public class Subject {
    interface Step {
        long take(long value);
    }

    static class Shape {
        long area(long value) {
            return value + 1;
        }
    }

    /** Loading this breaks the compilers' assumption that Shape.area is never overridden. */
    static class LateShape extends Shape {
        @Override
        long area(long value) {
            return value + 2;
        }
    }

    static final Step[] STEPS = {value -> spin(value, 20), value -> spin(value, 21), Subject::outer};
    static boolean tracing = true;
    static Shape shape = new Shape();
    static Path signal;
    static long sink;

    static void trace() {
        String frames = StackWalker.getInstance(StackWalker.Option.SHOW_HIDDEN_FRAMES).walk(all -> all.skip(1)
            .map(f -> f.getClassName() + "." + f.getMethodName() + ":" + f.getFileName() + ":" + f.getLineNumber())
            .collect(Collectors.joining(" ")));
        System.out.println(frames);
    }

    static long spin(long value, int turns) {
        if (tracing)
            trace();
        return churn(value, turns);
    }

    /** It is recursive, so that it cannot be inlined away. */
    static long churn(long value, int turns) {
        return turns == 0 ? value : churn(value * 6364136223846793005L + 1, turns - 1) ^ value;
    }

    static long inner(long value) {
        return spin(value, 30) + 1;
    }

    static long middle(long value) {
        long first = inner(value);
        return inner(first);
    }

    static long outer(long value) {
        return middle(value) + 1;
    }

    /** More arguments than there are registers, so that adapters move the stack pointer. */
    static synchronized long wide(long a, long b, long c, long d, long e, long f, long g, long h, double i) {
        return spin(a + b + c + d + e + f + g + h + (long) i, 20);
    }

    static long descend(int depth, long value) {
        return depth == 0 ? outer(value) : descend(depth - 1, value) + 1;
    }

    static native long throughC(long value);

    static long calledBack(long value) {
        return spin(value, 20);
    }

    static void nap() {
        if (tracing)
            trace();
        LockSupport.parkNanos(500_000);
    }

    /** It is asleep before sampling starts, and never wakes. */
    static void hibernate() {
        trace();
        for (;;)
            LockSupport.park();
    }

    /** Once the signal comes, it stays here for a while, above callers that have just been deoptimized. */
    static long invalidate(long value, boolean look) throws Exception {
        if (look && shape.getClass() == Shape.class && Files.exists(signal)) {
            shape = (Shape) Class.forName("Subject$LateShape").getDeclaredConstructor().newInstance();
            for (long end = System.nanoTime() + 200_000_000; System.nanoTime() < end;)
                value = afterInvalidation(value);
            System.out.println("invalidated");
        }
        return value;
    }

    static long afterInvalidation(long value) {
        if (signal != null)
            trace();
        signal = null;
        return churn(value, 500);
    }

    static long assume(int depth, long value, boolean look) throws Exception {
        return shape.area(depth == 0 ? invalidate(value, look) : assume(depth - 1, value, look));
    }

    static void round(int turns) throws Exception {
        for (int i = 0; i < turns; i++) {
            for (Step step : STEPS)
                sink += step.take(i);
            sink += wide(i, 1, 2, 3, 4, 5, 6, 7, 8);
            sink += descend(40, i);
            sink += throughC(i);
            sink += assume(6, i, i == 999);
        }
        nap();
    }

    public static void main(String[] arguments) throws Exception {
        System.load(arguments[0]);
        signal = Path.of(arguments[1]);
        Thread sleeper = new Thread(Subject::hibernate);
        sleeper.start();
        while (sleeper.getState() != Thread.State.WAITING)
            Thread.yield();
        for (int rounds = 0;; rounds++) {
            round(tracing ? 1 : 1000);
            tracing = false;
            if (rounds == 0)
                System.out.println("ready");
        }
    }
}
