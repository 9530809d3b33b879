import javax.tools.ToolProvider;

/** Runs javac with its arguments for ever, as a build server does. */
public class CompileLoop {
    public static void main(String[] arguments) {
        while (ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) == 0)
            System.out.println("compiled");
        System.exit(1);
    }
}
