plugins {
    id("com.android.library")
}

val checkout = rootDir.resolve("../..")

android {
    namespace = "org.strida.android"
    compileSdk = 35
    ndkVersion = "28.0.13004108"

    defaultConfig {
        minSdk = 24
        consumerProguardFiles("consumer-rules.pro")
        externalNativeBuild.cmake {
            abiFilters("arm64-v8a", "armeabi-v7a", "x86_64")
            targets("strida", "strida_jni")
            arguments("-DCMAKE_BUILD_TYPE=Release", "-DANDROID_STL=c++_static")
            arguments("-DBUILD_TESTING=OFF", "-DSTRIDA_CONVERTER=OFF", "-DSTRIDA_BENCH=OFF")
            // -PSTRIDA_OPENCL=OFF and so on.
            for (name in listOf("STRIDA_OPENCL", "STRIDA_VULKAN", "STRIDA_KEEP", "STRIDA_EXCEPTIONS")) {
                findProperty(name)?.let { arguments("-D$name=$it") }
            }
        }
    }

    externalNativeBuild.cmake {
        path = checkout.resolve("CMakeLists.txt")
        version = "3.22.1"
    }
    sourceSets["main"].java.srcDir(checkout.resolve("sdk/java/src"))

    buildFeatures.prefabPublishing = true
    prefab.create("strida") {
        headers = checkout.resolve("include").path
    }
}

// libc++ is hidden inside the library, whose interface is C, so it suits an app with any STL. The plugin would declare
// c++_static, for which Prefab refuses a shared library.
tasks.matching { it.name.startsWith("prefab") && it.name.endsWith("Package") }.configureEach {
    doLast {
        for (file in outputs.files.asFileTree.filter { it.name == "abi.json" }) {
            file.writeText(file.readText().replace("\"c++_static\"", "\"none\""))
        }
    }
}
