package org.strida.android;

import android.content.res.AssetFileDescriptor;
import android.content.res.AssetManager;
import java.io.FileNotFoundException;
import java.io.IOException;
import org.strida.Model;

/** Models in an app's assets. */
public final class Assets {
  private Assets() {}

  /** Maps the model straight from the APK, where it must be stored uncompressed. */
  public static Model openModel(AssetManager assets, String name) throws IOException {
    try (AssetFileDescriptor asset = assets.openFd(name)) {
      return Model.openDescriptor(asset.getParcelFileDescriptor().getFd(), asset.getStartOffset(), asset.getLength());
    } catch (FileNotFoundException error) {
      assets.open(name).close(); // This throws if there is no such asset at all.
      throw new IOException(name + " is compressed in the APK; add \"strida\" to androidResources.noCompress", error);
    }
  }
}
