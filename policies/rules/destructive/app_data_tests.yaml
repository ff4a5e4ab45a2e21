rule_id: destructive.app_data
match:
  - adb -s R58 shell pm clear com.acme.shop
  - adb uninstall com.acme.shop
  - xcrun simctl erase all
no_match:
  - adb install -r shop.apk
  - adb uninstall com.acme.shop.test
  - adb logcat -c
