import java.nio.charset.StandardCharsets;
import java.util.function.LongUnaryOperator;

/**
 * Loads, runs and unloads classes that differ only in name, so that each takes the addresses of an earlier one.
 * Class Copy0N is always called through N + 1 frames of descend, which shows a frame that got another's name.
 */
public class Unloading extends ClassLoader {
    static long descend(int depth, LongUnaryOperator copy) {
        return depth == 0 ? copy.applyAsLong(1) : descend(depth - 1, copy);
    }

    static void runCopy(String template, int number) throws Exception {
        byte[] bytes = template.replace("CopyXX", "Copy0" + number).getBytes(StandardCharsets.ISO_8859_1);
        var maker = new Unloading().defineClass(null, bytes, 0, bytes.length).getDeclaredConstructor();
        maker.setAccessible(true);
        LongUnaryOperator copy = (LongUnaryOperator) maker.newInstance();
        for (int i = 0; i < 2000; i++)
            descend(number, copy);
    }

    public static void main(String[] arguments) throws Exception {
        byte[] template = Unloading.class.getResourceAsStream("CopyXX.class").readAllBytes();
        System.out.println("ready");
        for (int round = 0;; round++) {
            runCopy(new String(template, StandardCharsets.ISO_8859_1), round % 7);
            System.gc();
            System.out.println("unloaded");
        }
    }
}

class CopyXX implements LongUnaryOperator {
    @Override
    public long applyAsLong(long value) {
        for (int i = 0; i < 2000; i++)
            value = value * 6364136223846793005L + i;
        return value;
    }
}
