# libstrida_jni finds these by name.
-keep class org.strida.Native { *; }
-keep class org.strida.Port

# The engine knows these by their names or their order.
-keep enum org.strida.** { *; }

# The engine holds the addresses of the buffers that this field keeps alive. Java never reads it.
-keepclassmembers class org.strida.Session { java.lang.Object[] inputs; }
