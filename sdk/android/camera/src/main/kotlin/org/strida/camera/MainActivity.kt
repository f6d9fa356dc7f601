package org.strida.camera

import android.Manifest
import android.graphics.Color
import android.os.Bundle
import android.view.Gravity
import android.widget.FrameLayout
import android.widget.TextView
import androidx.activity.ComponentActivity
import androidx.activity.result.contract.ActivityResultContracts.RequestPermission
import androidx.camera.core.ImageProxy
import androidx.camera.view.LifecycleCameraController
import androidx.camera.view.PreviewView
import java.util.concurrent.Executors
import org.strida.Frame
import org.strida.android.Assets

class MainActivity : ComponentActivity() {
    private val worker = Executors.newSingleThreadExecutor()
    private val frame = Frame()
    private lateinit var reader: DigitReader
    private lateinit var label: TextView
    private lateinit var camera: LifecycleCameraController

    override fun onCreate(savedInstanceState: Bundle?) {
        super.onCreate(savedInstanceState)
        reader = Assets.openModel(assets, "digits.strida").use { DigitReader(it) }
        camera = LifecycleCameraController(this).apply { setImageAnalysisAnalyzer(worker) { it.use(::analyze) } }
        label = TextView(this).apply {
            gravity = Gravity.CENTER_HORIZONTAL
            textSize = 40f
            setPadding(0, 200, 0, 0)
            setTextColor(Color.GREEN)
        }
        val preview = PreviewView(this).apply { controller = camera }
        setContentView(FrameLayout(this).apply { listOf(preview, label).forEach { addView(it) } })
        registerForActivityResult(RequestPermission()) { granted ->
            if (granted) camera.bindToLifecycle(this) else label.text = "Allow the camera"
        }.launch(Manifest.permission.CAMERA)
    }

    private fun analyze(image: ImageProxy) {
        val (y, u, v) = image.planes
        frame.setYuv420(image.width, image.height, y.buffer, y.rowStride, u.buffer, v.buffer, u.rowStride, u.pixelStride)
        val digits = reader.read(frame, image.imageInfo.rotationDegrees)
        runOnUiThread { label.text = digits }
    }

    override fun onDestroy() {
        camera.clearImageAnalysisAnalyzer()
        worker.execute { reader.close() } // After any frame that is waiting.
        worker.shutdown()
        super.onDestroy()
    }
}
