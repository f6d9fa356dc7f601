plugins {
    id("com.android.application")
    id("org.jetbrains.kotlin.android")
}

android {
    namespace = "org.strida.camera"
    compileSdk = 35
    defaultConfig {
        minSdk = 24
        targetSdk = 35
    }
    androidResources.noCompress += "strida"
    kotlinOptions.jvmTarget = "1.8"
}

dependencies {
    implementation(project(":strida"))
    implementation("androidx.activity:activity-ktx:1.9.3")
    for (part in listOf("camera2", "lifecycle", "view")) implementation("androidx.camera:camera-$part:1.4.1")
}
