"""What the pages' blocks take for granted, what must hold after them, and why a few are not run. See README.md."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Note:
    # Code in the block's language. Around a shell block it is Python.
    before: str = ""
    after: str = ""
    models: dict[str, str] = field(default_factory=dict)  # In ONNX's text syntax, in place of the usual files.
    # A block that is no program has one of these.
    quotes: str = ""  # The file that holds its text.
    report: str = ""  # Python that gives the real report, whose fields a JSON block must have.
    is_synopsis: bool = False  # Its commands and flags must exist.
    excuse: str = ""


# Shell commands that are not run, by how they start. Their subcommands, scripts, presets and flags must still exist.
EXCUSED_COMMANDS = {
    r"\./dev ": "it installs and builds, and runs these tests",
    r"pip install |(sudo )?apt": "it downloads",
    r"(cmake|ninja|ctest) ": "it builds; test/sdk/test_installed.py builds the SDK's examples",
    r"(\w+=\S+ +)*(\S*pytest|build/release/test/\S+) ": "it runs other tests",
    r"/tmp/examples/": "test/sdk/test_installed.py runs the SDK's examples",
    r"cd sdk/android|gradle |mkdir -p camera/": "it needs Gradle and Android's SDK",
    r"strida-bench-remote ": "it needs a device; the tests of test/tools use stand-ins for adb and ssh",
    r"cd examples$|python (export|\w+_(sentences|picture|speech|text))\.py ": "it downloads; ./dev models runs it",
}

# Commands that are run with a change. Their flags are checked as the page has them.
CHANGED_COMMANDS = {
    # Two runs prove as much as a second of them.
    r"^(strida[ -]bench (?!.*--(runs|seconds|merge|compare)).*)": r"\1 --runs 2",
    # LiteRT is installed only for test/tensorflow, which tests this flag.
    r"(\.tflite .*)--verify": r"\1",
}

WHITE = "np.full((1, 3, 224, 224), 1, np.float32)"
FRAME = "pixels = np.full((480, 640, 3), 255, np.uint8)"
OPEN = 'strida::Session session(strida::Model::Open("model.strida"));'
LAST_CLASS_WINS = "assert(logits[999] > 998 && logits[999] < 1000);"
CUSTOM = "g (float[5] x) => (float[5] y, {} z) {{ y = com.example.{}(x) z = com.example.{}(x) }}"
SQUASH = CUSTOM.format("int64[N]", "Squash<gain = 2.0>", "Peaks")


def printed(command):
    return f"json.loads(subprocess.check_output('strida {command}', shell=True))"


# For each page, by a piece of text that is in just one of its blocks.
NOTES = {
    "docs/adding-an-operator.md": {
        '{"Celu"': Note(quotes="source/convert/onnx/operators.cc"),
        '{"Elu ELU"': Note(quotes="source/convert/tf/rules/arithmetic.cc"),
        "Status LowerCelu": Note(quotes="source/geometry/activation.cc"),
        "{Op::Celu, LowerCelu}": Note(quotes="source/geometry/activation.cc"),
        "size - shift": Note(excuse="it is part of an operator that does not exist, against the engine's own headers"),
        "def test_celu": Note(
            before="import runpy; globals().update(runpy.run_path(ROOT / 'test/geometry/small_models.py'))",
            after="""
                def run(model):
                    Path("celu.onnx").write_bytes(model.proto().SerializeToString())
                    return list(strida.Session("celu.onnx").run(model.feeds).values())
                test_celu(run)""",
        ),
    },
    "docs/api.md": {
        "strida.convert(": Note(after="assert outputs['logits'].shape == (1, 1000)"),
        "strida::Session": Note(before="const std::vector<float> pixels(3 * 224 * 224, 1);", after=LAST_CLASS_WINS),
        "strida_model_open": Note(
            before="static float pixels[3 * 224 * 224]; for (int i = 0; i < 3 * 224 * 224; ++i) pixels[i] = 1;",
            after=LAST_CLASS_WINS,
        ),
    },
    "docs/architecture.md": {"-> import ->": Note(excuse="it is a diagram")},
    "docs/building.md": {"<uses-native-library": Note(quotes="sdk/android/strida/src/main/AndroidManifest.xml")},
    "docs/command-line.md": {
        "strida devices [": Note(is_synopsis=True),
        "The first operator that differs": Note(excuse="it is the report on a ResNet; test_cli_compare.py has others"),
    },
    "docs/custom-operators.md": {
        "def squash": Note(
            models={"model.onnx": SQUASH},
            after="""
                outputs = session.run({"x": [0, 1, 0, 1, 1]})
                assert outputs["y"].tolist() == [0, 0.5, 0, 0.5, 0.5] and outputs["z"].tolist() == [1]""",
        ),
        "--custom": Note(after="assert [port.name for port in strida.Model('model.strida').outputs] == ['y', 'z']"),
        "DefineComposition": Note(
            models={"model.onnx": CUSTOM.format("int64", "Twice", "Count")},
            after="""
                const int64_t shape[] = {5};
                const float x[] = {0, 1, 0, 3, 0};
                session.SetInput("x", {shape, x});
                session.Run();
                assert(session.output("y").tensor().elements<float>()[3] == 6);
                assert(session.output("z").tensor().elements<int64_t>()[0] == 3);""",
        ),
    },
    "docs/frames.md": {
        "FrameToTensor": Note(
            before="""
                const std::vector<uint8_t> nv21(1920 * 1080 * 3 / 2, 128);
                const uint8_t* bytes = nv21.data();
                const size_t size = nv21.size();
                const float x0 = 70, y0 = 0, x1 = 250, y1 = 320;  // The picture, without its padding.""",
            after="assert(std::abs(left) + std::abs(top) + std::abs(right - 1920) + std::abs(bottom - 1080) < 0.01);",
        ),
    },
    "docs/gpu.md": {
        "strida.Session": Note(
            after=f"session.run({{'image': {WHITE}}}); assert session.stats()['backend'] == 'vulkan'",
        ),
    },
    "docs/java.md": {
        "Model.open": Note(before="float[] pixels = new float[3 * 224 * 224];"),
        "FrameConverter converter": Note(
            models={
                "model.strida": """g (float[1, 3, 320, 320] image) => (float[1, 4] boxes) {
                    boxes = Constant<value = float[1, 4] {0, 40, 320, 280}>()
                }"""
            },
            before="""
                Session session = new Session(Model.open("model.strida"));
                int width = 640, height = 480, yRowStride = 640, uvRowStride = 320, uvPixelStride = 1, degrees = 0;
                ByteBuffer y = ByteBuffer.allocateDirect(640 * 480);
                ByteBuffer u = ByteBuffer.allocateDirect(320 * 240), v = u;""",
            after="assert java.util.Arrays.equals(box, new float[] {0, 0, 640, 480});",
        ),
    },
    "docs/migrating.md": {
        "FrameToTensor": Note(
            before="const int width = 64, height = 48; const std::vector<uint8_t> rgba(4 * width * height, 255);",
            after=LAST_CLASS_WINS,
        ),
        "model.tflite": Note(
            before="image = np.ones((1, 4, 4, 3), np.float32)", after="assert scores.tolist() == [[1, 1, 1]]"
        ),
    },
    "docs/quantization.md": {
        "calibrate=": Note(
            before=f"images = [{WHITE} * shade for shade in (0.5, 1)]", after="assert report['outputs']"
        ),
    },
    "docs/reports.md": {
        '{"plans"': Note(report=printed("inspect digits.strida --regions --json --shape image=1x1x32x64")),
        '{"cpu"': Note(report="strida.devices()"),
        '{"format_version"': Note(report=printed("inspect digits.strida --json")),
        '{"format"': Note(report=printed("inspect model.onnx --tensors --json")),
    },
    "docs/state.md": {
        "decoder.strida": Note(
            before="token = np.zeros((1, 1), np.int64)", after="assert session.state('past_k').shape == (1, 3, 65, 64)"
        ),
        "Record(chunk)": Note(
            models={
                "model.strida": """g (float[2] audio, float[2] h, float[2] c)
                    => (float[2] clean, float[2] next_h, float[2] next_c) {
                    next_h = Add(h, audio)
                    next_c = Add(c, next_h)
                    clean = Neg(next_c)
                }"""
            },
            before="""
                const strida::Model model = strida::Model::Open("model.strida");
                const int64_t shape[] = {2};
                std::vector<float> chunk(2), played;
                const auto Record = [&](std::vector<float>& into) { return into[0]++ < 3; };
                const auto Play = [&](std::span<const float> sound) { played.push_back(sound[0]); };""",
            after="assert((played == std::vector<float>{-1, -4, -10}));",
        ),
        "--resume": Note(
            models={"model.strida": "g (float[2] x, float[2] h) => (float[2] next_h) { next_h = Add(h, x) }"},
            after="assert np.load('b.npz')['h'].tolist() == [3, 3]",
        ),
    },
    "docs/tensor-arrays.md": {
        "SplitChunks": Note(
            before="const int64_t shape[] = {10}; const std::vector<float> values = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9};",
            after="assert((moved == std::vector<float>{4, 5, 6, 7, 8, 9, 0, 1, 2, 3}));",
        ),
    },
    "docs/tensorflow.md": {
        "meter.tflite": Note(
            before="chunk = np.ones(2, np.float32)",
            after="assert [session.run({'x': chunk})['y'][0] for _ in range(2)] == [1, 2]",
        ),
    },
    "docs/tensors.md": {
        "crop.zero_()": Note(
            before=f"{FRAME}; session = strida.Session('model.strida')",
            after="assert frame[128, 208, 0].item() == 0 and image.min().item() > 2 and best[0][0] == 999",
        ),
        "RunToTensors": Note(
            before=f"const std::vector<uint8_t> pixels(480 * 640 * 3, 255); {OPEN}", after="assert(best[0] == 999);"
        ),
        "strida_tensor_narrow": Note(
            before="""
                static uint8_t pixels[480] = {[127] = 9, [128] = 9};
                strida_tensor* frame = NULL;
                strida_tensor_create(&(strida_tensor_view){STRIDA_UINT8, 1, (int64_t[]){480}, pixels}, &frame);""",
            after="""
                assert(strida_tensor_copy_to(frame, pixels, sizeof(pixels)) == STRIDA_OK);
                assert(pixels[127] == 9 && pixels[128] == 4);""",
        ),
        '.to("vulkan")': Note(
            models={"model.strida": "g (float[H, W, 3] x) => (float[H, W, 3] y) { y = Neg(x) }"},
            after="assert y.device.startswith('vulkan') and np.allclose(y.numpy(), -1)",
        ),
    },
    "docs/tracing.md": {
        "def prepare": Note(before="pixels = np.full((224, 224, 3), 255, np.uint8)"),
        "JoinModels": Note(
            before='std::remove("whole.strida");',
            after='assert(strida::Model::Open("whole.strida").inputs()[0]->name == std::string("frame"));',
        ),
    },
}
